// Names the results on show, and keeps all earlier ones until the user discards them.

import { byId, element, hasChanged, onFirstClick, setText, syncChildren } from "../dom.js";
import { download } from "../download.js";
import { clock, counted } from "../format.js";

/**
 * @import { View } from "../dashboard.js"
 * @import { Recording } from "../recording.js"
 */

const FORMATS = /** @type {const} */ (["csv", "json"]);
/** A discarded row keeps its place this long, so that it can be had back and no other slides under the pointer. */
const UNDO_MS = 20_000;

/** @type {Set<Recording>} */
const kept = new Set();
/** @type {Map<Recording, ReturnType<typeof setTimeout>>} */
const discarded = new Map();

/** @param {Recording} recording */
export const keep = (recording) => kept.add(recording);

/** @param {View} view */
export function drawResults({ recording, redraw }) {
  /** @type {(from: Recording, format: "csv" | "json") => () => void} */
  const save = (from, format) => () => download(from, format).then(redraw);
  for (const format of FORMATS) {
    Object.assign(byId(format), { disabled: !recording.frameCount, onclick: save(recording, format) });
  }
  setText(byId("source"), recording.frameCount ? `${title(recording)} · ${particulars(recording)}` : "");

  /** @param {Recording} earlier */
  const createRow = (earlier) => {
    const saving = FORMATS.map((format) =>
      element("button", { onclick: save(earlier, format) }, format.toUpperCase()),
    );
    const name = element("span", { className: "name" }, title(earlier));
    const discard = element("button", {
      onclick: onFirstClick(() => toggleDiscard(earlier, discard, redraw)),
    });
    return element("li", {}, name, element("span", { className: "note" }), ...saving, discard);
  };
  const earlier = [...kept].filter((each) => each !== recording && each.frameCount).reverse();
  for (const [each, row] of syncChildren(byId("earlier"), earlier, createRow)) {
    if (!hasChanged(row, [each.isUnsaved, discarded.has(each)])) continue;
    const verdict = each.summary.verdict?.label ?? "no face";
    const note = `${particulars(each)} · ${verdict} · ${each.isUnsaved ? "not saved" : "saved"}`;
    setText(row.children[1], discarded.has(each) ? "discarded" : note);
    setText(row.lastChild, discarded.has(each) ? "Undo" : "Discard");
    row.classList.toggle("discarded", discarded.has(each));
    for (const button of row.querySelectorAll("button"))
      button.ariaLabel = `${button.textContent}: ${title(each)}`;
  }
  byId("earlier-card").hidden = !earlier.length;
  document.body.classList.toggle("has-results", recording.frameCount > 0 || earlier.length > 0);
}

/** @type {(recording: Recording, button: HTMLElement, redraw: () => void) => void} */
function toggleDiscard(recording, button, redraw) {
  const letGo = () => {
    if (document.activeElement === button) byId("open").focus({ preventScroll: true });
    discarded.delete(recording);
    kept.delete(recording);
    redraw();
  };
  clearTimeout(discarded.get(recording));
  if (!discarded.delete(recording)) discarded.set(recording, setTimeout(letGo, UNDO_MS));
  redraw();
}

/** @param {Recording} recording */
const title = ({ kind, name, begun }) => (kind === "camera" ? `Camera, ${begun.toLocaleTimeString()}` : name);

/** @param {Recording} recording */
function particulars({ model, kind, frameCount, isPartial, endMs }) {
  const length = kind === "still" ? "" : ` · ${counted(frameCount, "frame")}`;
  return `model ${model.name}${length}${isPartial ? `, only up to ${clock(endMs)}` : ""}`;
}

// The browser then asks before it leaves. A picture's results take only a moment to get again.
window.onbeforeunload = (event) => {
  if ([...kept].some((each) => each.isUnsaved && each.kind !== "still" && !discarded.has(each)))
    event.preventDefault();
};
