// Names the results on show, and keeps all earlier ones until the user discards them.

import { byId, element, setText, syncChildren } from "../dom.js";
import { download } from "../download.js";
import { counted } from "../format.js";

/**
 * @import { View } from "../dashboard.js"
 * @import { Recording } from "../recording.js"
 */

const FORMATS = /** @type {const} */ (["csv", "json"]);

/** @type {Set<Recording>} */
const kept = new Set();

/** @param {Recording} recording */
export const keep = (recording) => kept.add(recording);

/** @param {View} view */
export function drawResults({ recording, redraw }) {
  /** @type {(from: Recording, format: "csv" | "json") => () => void} */
  const save = (from, format) => () => download(from, format).then(redraw);
  for (const format of FORMATS) {
    Object.assign(byId(format), { disabled: !recording.canBeSaved, onclick: save(recording, format) });
  }
  setText(byId("source"), recording.frameCount ? `${title(recording)} · ${particulars(recording)}` : "");

  /** @param {Recording} earlier */
  const createRow = (earlier) => {
    /** @type {(text: string, onclick: () => void) => HTMLElement} */
    const button = (text, onclick) =>
      element("button", { onclick, ariaLabel: `${text}: ${title(earlier)}` }, text);
    const discard = () => {
      kept.delete(earlier);
      byId("camera").focus({ preventScroll: true });
      redraw();
    };
    const saving = FORMATS.map((format) => button(format.toUpperCase(), save(earlier, format)));
    const name = element("span", { className: "name" }, title(earlier));
    return element(
      "li",
      {},
      name,
      element("span", { className: "note" }),
      ...saving,
      button("Discard", discard),
    );
  };
  const earlier = [...kept].filter((each) => each !== recording && each.canBeSaved).reverse();
  for (const [each, row] of syncChildren(byId("earlier"), earlier, createRow)) {
    const verdict = each.summary.verdict?.label ?? "no face";
    setText(row.children[1], `${particulars(each)} · ${verdict} · ${each.isUnsaved ? "not saved" : "saved"}`);
  }
  byId("earlier-card").hidden = !earlier.length;
  document.body.classList.toggle("has-results", recording.frameCount > 0 || earlier.length > 0);
}

/** @param {Recording} recording */
const title = ({ kind, name, begun }) => (kind === "camera" ? `Camera, ${begun.toLocaleTimeString()}` : name);

/** @param {Recording} recording */
const particulars = ({ model, kind, frameCount }) =>
  `model ${model.name}${kind === "still" ? "" : ` · ${counted(frameCount, "frame")}`}`;

// The browser then asks before it leaves. A picture's results take only a moment to get again.
window.onbeforeunload = (event) => {
  if ([...kept].some(({ kind, isUnsaved }) => isUnsaved && kind !== "still")) event.preventDefault();
};
