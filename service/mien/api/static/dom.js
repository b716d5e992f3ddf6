// Builds and updates elements. Strings always go in as text, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Leaves equal text alone, so that a screen reader does not announce it again on every frame. */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export function setColor(target, color) {
  target.style.setProperty("--color", color);
  return target;
}

/** Gives `parent` one child for each key. Children that stay are not moved, so they keep focus and clicks. */
export function syncChildren(parent, keys, create) {
  const existing = new Map([...parent.children].map((child) => [child.key, child]));
  for (const [key, child] of existing) if (!keys.includes(key)) child.remove();
  return keys.map((key, index) => {
    if (existing.has(key)) return existing.get(key);
    return parent.insertBefore(Object.assign(create(key), { key }), parent.children[index] ?? null);
  });
}
