// The posterior's bars, and the verdict.

import { byId, element, setColor, setText, syncChildren } from "./dom.js";
import { NOTHING, percent } from "./format.js";

let barsOf = null;

export function drawPosterior({ model, face }) {
  if (barsOf !== model) byId("bars").replaceChildren();
  barsOf = model;
  setText(byId("subject"), face ? `face ${face.id}` : "");
  drawHeadline(byId("label"), face?.label, model);
  for (const bar of syncChildren(byId("bars"), model.labels, createBar)) {
    const share = face?.posterior[bar.key];
    setColor(bar, model.colors.get(bar.key)).style.setProperty("--value", `${100 * (share ?? 0)}%`);
    bar.classList.toggle("leading", bar.key === face?.label);
    bar.ariaValueNow = Math.round(100 * (share ?? 0));
    setText(bar.lastChild, percent(share));
  }
}

export function drawVerdict({ recording, model, frame, face, chosenId }) {
  const { summary } = recording;
  const isFinal = recording.kind === "video" && summary;
  const id = face?.id ?? chosenId ?? (isFinal ? summary : frame)?.verdict?.face_id;
  // When one face is followed, the overall verdict also covers its earlier tracks.
  const verdictIn = (result) =>
    (result?.verdict?.face_id === id ? result : result?.faces.find((each) => each.id === id))?.verdict;
  const verdict = isFinal ? verdictIn(summary) : (verdictIn(frame) ?? verdictIn(summary));
  const scope = isFinal ? "whole video" : "so far";
  setText(
    byId("verdict-scope"),
    verdict ? `face ${id}${recording.kind === "still" ? "" : `, ${scope}`}` : "",
  );
  drawHeadline(byId("verdict"), verdict?.label, model);
  setText(byId("confidence"), percent(verdict?.confidence));
  setText(byId("share"), percent(recording.kind === "still" ? undefined : verdict?.share));
}

function drawHeadline(headline, label, model) {
  setText(headline, label ?? NOTHING);
  setColor(headline, model.colors.get(label)).classList.toggle("dot", label !== undefined);
}

function createBar(label) {
  return element(
    "div",
    { className: "bar", role: "meter", ariaLabel: label },
    element("span", { className: "name", title: label }, label),
    element("span", { className: "track" }),
    element("span", { className: "value" }),
  );
}
