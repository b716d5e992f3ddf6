// Messages to the user. They float at the foot of the window, so they are seen however far the page is scrolled.

import { byId, element } from "./dom.js";

/**
 * @typedef {object} Manner
 * @property {boolean} [stays] Until it is closed or out of date, since the user may be looking elsewhere.
 * @property {{ name: string, act: () => void }} [offer] A button beside the text.
 */

/** Time enough to read any of them. */
const READING_MS = 8000;

/** @type {Map<string, { item: HTMLElement, sinceMs: number }>} */
const notices = new Map();

/**
 * Adds one beneath those that are up. Returns a function that takes it down.
 * @param {string} text
 * @param {Manner} [manner]
 */
export function notify(text, { stays = false, offer } = {}) {
  dismiss(text);
  const close = () => {
    if (notices.get(text)?.item === item) dismiss(text);
  };
  const item = element("p", {}, element("span", {}, text));
  if (offer) {
    const onclick = () => {
      close();
      offer.act();
    };
    item.append(element("button", { onclick }, offer.name));
  }
  item.append(element("button", { className: "close", ariaLabel: "Close this notice", onclick: close }));
  notices.set(text, { item, sinceMs: performance.now() });
  byId("notices").append(item);
  if (!stays) setTimeout(close, READING_MS);
  return close;
}

/** @param {string} text */
export const warn = (text) => notify(text, { stays: true });

/** @param {string} text */
export function dismiss(text) {
  notices.get(text)?.item.remove();
  notices.delete(text);
}

/** When the page turns to something new, those that stay go too, once there has been time to read them. */
export function retireNotices() {
  for (const [text, { item, sinceMs }] of notices) {
    const retire = () => notices.get(text)?.item === item && dismiss(text);
    setTimeout(retire, sinceMs + READING_MS - performance.now());
  }
}
