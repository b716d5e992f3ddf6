// The boxes, key points, gazes and advice over the picture, and the frame rate and latency.

import { byId, element, setColor, setText, syncChildren } from "../dom.js";
import { inWords, NOT_READABLE, percent } from "../format.js";
import { showHint } from "../stage.js";
import { placeTags } from "./tags.js";

/**
 * @import { Box, FrameResult } from "../client/index.js"
 * @import { View } from "../dashboard.js"
 */

const RATE_OVER_MS = 2000;
/** Of a face's box, from its top. */
const EYE_LEVEL = 1 / 3;
/** @type {Record<string, string>} */
const FLAWS = {
  too_small: "small",
  cut_off: "cut off by the edge",
  covered: "partly covered",
  eyes_hidden: "hidden at the eyes",
};

const picture = byId("picture");

/** @param {View} view */
export function drawOverlay(view) {
  const { frame } = view;
  if (frame) picture.style.setProperty("--ratio", `${frame.width / frame.height}`);
  drawBoxes(view);
  drawPoints(view);
  drawGaze(view);
  drawPace(view);
  showHint(frame ? advice(view, frame) : "");
}

/** @param {View} view */
function drawBoxes({ frame, face: shown, model, choose }) {
  const size = { width: picture.clientWidth, height: picture.clientHeight };
  const scale = size.width / (frame?.width ?? 1);
  const isMirrored = picture.classList.contains("mirrored");
  const faces = frame?.faces ?? [];
  const wishes = faces.map(({ id, box, label, posterior, readable }) => {
    const [x, y, width, height] = [box.x, box.y, box.width, box.height].map((pixels) => scale * pixels);
    const name = `${id} · ${readable ? label : NOT_READABLE}`;
    const texts = [readable ? `${name} ${percent(posterior[label])}` : name, name, `${id}`];
    return { texts, box: { x: isMirrored ? size.width - x - width : x, y, width, height } };
  });
  const tags = placeTags(wishes, size);

  const create = (/** @type {number} */ id) =>
    element("div", { className: "box", onclick: () => choose(id) }, element("span"));
  // In the order of their numbers, which unlike that of the faces does not change.
  const ids = faces.map(({ id }) => id);
  const inOrder = ids.toSorted((a, b) => a - b);
  for (const [id, outline] of syncChildren(byId("boxes"), inOrder, create)) {
    const index = ids.indexOf(id);
    const [{ box, texts }, tag] = [wishes[index], tags[index]];
    const label = /** @type {HTMLElement} */ (outline.firstChild);
    place(setColor(outline, model.colors.get(faces[index].label)), box);
    outline.classList.toggle("shown", id === shown?.id);
    outline.title = texts[1];
    label.hidden = !tag;
    if (tag) place(label, { ...tag, x: tag.x - box.x, y: tag.y - box.y });
    setText(label, tag?.text ?? "");
  }
}

/**
 * @param {HTMLElement} target
 * @param {Box} box
 */
function place(target, { x, y, width, height }) {
  Object.assign(target.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
}

/** @param {View} view */
function drawPoints({ frame }) {
  const points = frame?.faces.flatMap((face) => Object.values(face.points ?? {})) ?? [];
  // A line of no length is drawn as its round cap.
  drawLines(
    "key-points",
    frame,
    points.map(([x, y]) => `M${x} ${y}h0`),
  );
}

/** @type {(id: string, frame: FrameResult | undefined, lines: string[]) => void} */
function drawLines(id, frame, lines) {
  const drawing = byId(id, SVGElement);
  if (frame) drawing.setAttribute("viewBox", `0 0 ${frame.width} ${frame.height}`);
  drawing.firstElementChild?.setAttribute("d", lines.join(""));
}

/**
 * A line from between the eyes, towards where each person looks. One who looks at the camera gets a dot.
 * @param {View} view
 */
function drawGaze({ frame }) {
  const lines = frame?.faces.map(({ box, gaze }) => {
    if (!gaze) return "";
    const [across, up] = [gaze.yaw, gaze.pitch].map(
      (degrees) => box.width * Math.sin((degrees * Math.PI) / 180),
    );
    return `M${box.x + box.width / 2} ${Math.round(box.y + EYE_LEVEL * box.height)}l${across.toFixed(1)} ${(-up).toFixed(1)}`;
  });
  drawLines("gaze", frame, lines ?? []);
}

/** @param {View} view */
function drawPace({ recording, timeMs, latencyMs }) {
  const times = recording.between(timeMs - RATE_OVER_MS, timeMs).map((frame) => frame.timestamp_ms);
  const spanMs = times[times.length - 1] - times[0];
  byId("pace").hidden = !(spanMs > 0);
  setText(byId("rate"), `${Math.round((1000 * (times.length - 1)) / spanMs)} fps`);
  setText(byId("latency"), latencyMs === undefined ? "" : `${Math.round(latencyMs)} ms`);
}

/**
 * @param {View} view
 * @param {FrameResult} frame
 */
function advice({ recording, face, chosenId }, frame) {
  if (!frame.faces.length) return recording.kind === "still" ? "No face in this picture" : "No face in view";
  if (!face) return `Face ${chosenId} is not in view`;
  const flaws = face.quality.map((flaw) => FLAWS[flaw] ?? inWords(flaw));
  if (flaws.length)
    return `${face.readable ? "Less certain" : "Not readable"}: the face is ${flaws.join(", ")}`;
  return frame.faces_ignored
    ? `Other faces not followed: ${frame.faces_ignored}. Click one to follow it.`
    : "";
}
