// Builds and updates elements. Strings always go in as text, never as markup.

/**
 * @template {Element} [Kind=HTMLElement]
 * @param {string} id
 * @param {new () => Kind} [_kind] Only tells the type checker.
 */
export const byId = (id, _kind) => /** @type {Kind} */ (/** @type {unknown} */ (document.getElementById(id)));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {(Node | string)[]} children
 */
export function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties).append(...children);
  return made;
}

/**
 * Leaves equal text alone, so that a screen reader does not announce it again on every frame.
 * @param {Node | null} target
 * @param {string} text
 */
export function setText(target, text) {
  if (target && target.textContent !== text) target.textContent = text;
}

/**
 * @template {HTMLElement} Target
 * @param {Target} target
 * @param {string} [color]
 */
export function setColor(target, color = "") {
  target.style.setProperty("--color", color);
  return target;
}

/**
 * For a button that changes or goes when it is pressed, so that the second click of a double one would hit another.
 * @param {() => void} act
 * @returns {(event: MouseEvent) => void}
 */
export const onFirstClick = (act) => (event) => {
  if (event.detail <= 1) act();
};

/** @type {WeakMap<Element, unknown[]>} */
const drawnFrom = new WeakMap();

/**
 * Whether these values differ from the last that were given for `target`. Long lists skip their work by it.
 * @param {Element} target
 * @param {unknown[]} values
 */
export function hasChanged(target, values) {
  const before = drawnFrom.get(target);
  drawnFrom.set(target, values);
  return before?.length !== values.length || values.some((value, index) => value !== before[index]);
}

/** @type {WeakMap<Element, unknown>} */
const keyOf = new WeakMap();

/**
 * Gives `parent` one child for each key. Children that stay are not moved, so they keep focus and clicks.
 * @template Key
 * @template {Element} Child
 * @param {Element} parent
 * @param {Key[]} keys
 * @param {(key: Key) => Child} create
 * @returns {[Key, Child][]}
 */
export function syncChildren(parent, keys, create) {
  const wanted = new Set(/** @type {unknown[]} */ (keys));
  const existing = new Map([...parent.children].map((child) => [keyOf.get(child), child]));
  for (const [key, child] of existing) if (!wanted.has(key)) child.remove();
  let next = parent.firstElementChild;
  return keys.map((key) => {
    const child = existing.get(key) ?? parent.insertBefore(create(key), next);
    if (child === next) next = child.nextElementSibling;
    keyOf.set(child, key);
    return [key, /** @type {Child} */ (child)];
  });
}
