// The readings of the face on show: its posterior, valence and actions. And its gestures, and its row of the CSV.

import { UNDER_WAY } from "../client/events.js";
import { keysOf, tableRow } from "../csv.js";
import { byId, element, hasChanged, setColor, setText, syncChildren } from "../dom.js";
import { inWords, NOT_READABLE, NOTHING, percent, signed } from "../format.js";
import { state } from "../stage.js";

/**
 * @import { View } from "../dashboard.js"
 * @import { Model } from "../server.js"
 */

/** Below this an action is hard to see in the face itself. */
const ACTIVE = 0.3;
/** A blink is reported in one frame, which is too brief to see. */
const GLOW_MS = 350;

/** @param {View} view */
export function drawExpression({ model, face }) {
  if (hasChanged(byId("bars"), [model])) byId("bars").replaceChildren();
  const isSpeaking = (face?.speaking ?? 0) >= 0.5;
  setText(byId("subject"), face ? `face ${face.id}${isSpeaking ? " · speaking" : ""}` : "");
  const read = face?.readable ? face : undefined;
  drawHeadline(byId("label"), face && (read?.label ?? NOT_READABLE), model);
  for (const [label, bar] of syncChildren(byId("bars"), model.labels, (label) => createBar(label, "bar"))) {
    fill(setColor(bar, model.colors.get(label)), read?.posterior[label]);
    bar.classList.toggle("leading", label === read?.label);
  }
  const [meter, valence] = [byId("valence"), read?.valence ?? undefined];
  meter.ariaValueNow = `${valence ?? 0}`;
  meter.style.setProperty("--value", `${valence ?? 0}`);
  setText(meter.lastElementChild, signed(valence));
}

/** @param {View} view */
export function drawActions({ model, face }) {
  const names = keysOf(model.columns, "actions");
  for (const [name, bar] of syncChildren(byId("actions"), names, (name) =>
    createBar(inWords(name), "action"),
  )) {
    const level = face?.actions?.[name];
    fill(bar, level);
    bar.classList.toggle("leading", level !== undefined && level >= ACTIVE);
  }
}

/** @param {View} view */
export function drawGestures({ recording, model, timeMs, face: last }) {
  // The last frame of a camera that has stopped or stalled is not how the face looks now.
  const face = recording.kind !== "camera" || state() === "live" ? last : undefined;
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

/** @param {View} view */
export function drawValues({ recording, model, frame, face }) {
  if (!byId("values-card", HTMLDetailsElement).open) return;
  const cells = frame ? tableRow(model.columns, recording.name, frame, face) : [];
  const rows = syncChildren(byId("values"), model.columns, ({ name, description }) =>
    element("div", { title: description }, element("dt", { className: "name" }, name), element("dd")),
  );
  for (const [index, [, row]] of rows.entries()) setText(row.lastChild, `${cells[index] ?? ""}` || NOTHING);
}

/**
 * @param {HTMLElement} headline
 * @param {string | undefined} label
 * @param {Model} model
 */
export function drawHeadline(headline, label, model) {
  setText(headline, label ?? NOTHING);
  setColor(headline, label && model.colors.get(label)).classList.toggle("dot", label !== undefined);
}

/**
 * @param {string} name
 * @param {string} className
 */
function createBar(name, className) {
  return element(
    "div",
    { className, role: "meter", ariaLabel: name },
    element("span", { className: "name", title: name }, name),
    element("span", { className: "track" }),
    element("span", { className: "value" }),
  );
}

/**
 * @param {HTMLElement} bar
 * @param {number} [share]
 */
function fill(bar, share) {
  bar.style.setProperty("--value", `${share ?? 0}`);
  bar.ariaValueNow = `${Math.round(100 * (share ?? 0))}`;
  setText(bar.lastChild, percent(share));
}
