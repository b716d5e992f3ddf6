// The bars of the face on show: its posterior, its valence and its actions.

import { byId, element, hasChanged, setColor, setText, syncChildren } from "../dom.js";
import { inWords, NOT_READABLE, NOTHING, percent } from "../format.js";
import { keysOf } from "../table.js";

/**
 * @import { View } from "../dashboard.js"
 * @import { Model } from "../models.js"
 */

/** Below this an action is hard to see in the face itself. */
const ACTIVE = 0.3;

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
  setText(meter.lastElementChild, valence?.toFixed(2).replace("-", "−") ?? NOTHING);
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
