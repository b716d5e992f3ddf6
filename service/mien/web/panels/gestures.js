// A lamp for each gesture that the recording follows.

import { byId, element, setText, syncChildren } from "../dom.js";
import { inWords } from "../format.js";
import { keysOf } from "../table.js";

/** A gesture's score is at least this while it is under way. */
const UNDER_WAY = 0.5;
/** A blink is reported in one frame, which is too brief to see. */
const GLOW_MS = 350;

/** @param {import("../dashboard.js").View} view */
export function drawGestures({ recording, model, timeMs, face }) {
  const lately = recording
    .between(timeMs - GLOW_MS, timeMs)
    .flatMap((frame) => frame.faces.filter(({ id }) => id === face?.id));
  const names = keysOf(model.columns, "gestures");
  const create = (/** @type {string} */ name) => element("li", { className: "name" }, inWords(name));
  for (const [name, lamp] of syncChildren(byId("gestures"), names, create)) {
    lamp.ariaCurrent = String(lately.some(({ gestures }) => gestures[name] >= UNDER_WAY));
    lamp.style.setProperty("--value", `${face?.gestures[name] ?? 0}`);
  }
  const absence =
    recording.kind === "still" ? "A picture has none." : "This video was read without gestures.";
  setText(byId("no-gestures"), names.length ? "" : absence);
}
