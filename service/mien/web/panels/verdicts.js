// The verdict of the whole recording, and of each face that it has held.

import { byId, element, hasChanged, setColor, setText, syncChildren } from "../dom.js";
import { clock, NOT_READABLE, percent } from "../format.js";
import { drawHeadline } from "./readings.js";

/** @import { View } from "../dashboard.js" */

/** @param {View} view */
export function drawVerdicts(view) {
  const { recording, model, face: shown } = view;
  const { verdict, faces, frame_count } = recording.summary;
  const isStill = recording.kind === "still";
  drawHeadline(byId("verdict"), verdict ? named(verdict) : undefined, model);
  setText(
    byId("verdict-scope"),
    verdict ? scope(view, verdict.face_id) : frame_count ? "no face was seen" : "",
  );
  setText(byId("confidence"), percent(verdict?.confidence));
  setText(byId("share"), percent(isStill ? undefined : verdict?.share));

  const verdicts = new Map(faces.length > 1 ? faces.map((face) => [face.id, face.verdict]) : []);
  const ids = [...verdicts.keys()].sort((a, b) => a - b);
  for (const [id, row] of syncChildren(byId("face-verdicts"), ids, createRow)) {
    if (!hasChanged(row, [verdicts.get(id), id === shown?.id])) continue;
    const { label = "", confidence, share = 0 } = verdicts.get(id) ?? {};
    setColor(row, model.colors.get(label)).ariaCurrent = String(id === shown?.id);
    setText(row.children[1], named({ label, share }));
    setText(row.children[2], percent(confidence));
    setText(row.children[3], isStill ? "" : percent(share));
  }
}

/**
 * The verdict of a face that was never readable rests on no time at all.
 * @param {{ label: string, share: number }} verdict
 */
const named = ({ label, share }) => (share ? label : NOT_READABLE);

/**
 * @param {View} view
 * @param {number} faceId
 */
function scope({ recording }, faceId) {
  const { kind, summary, options, isOver, isPartial, endMs } = recording;
  const isOfOne = summary.faces.length < 2;
  if (kind === "still") return isOfOne ? "this picture" : `face ${faceId}, the largest`;
  const whose = options.max_faces === 1 ? "all faces together" : `face ${faceId}, seen longest`;
  if (isOver && !isPartial) return isOfOne ? `whole ${kind === "video" ? "video" : "session"}` : whose;
  const when = isOver ? `only up to ${clock(endMs)}` : "so far";
  return isOfOne ? when : `${whose}, ${when}`;
}

/** @param {number} id */
function createRow(id) {
  return element(
    "li",
    { className: "row" },
    element("span", {}, `face ${id}`),
    element("span", { className: "name dot" }),
    element("span", { title: "Confidence" }),
    element("span", { title: "Share of time" }),
  );
}
