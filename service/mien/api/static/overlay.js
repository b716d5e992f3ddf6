// The boxes and advice over the picture, and the frame rate and latency.

import { byId, element, setColor, setText, syncChildren } from "./dom.js";
import { percent } from "./format.js";
import { showHint } from "./stage.js";

const RATE_OVER_MS = 2000;
const ROOM_FOR_TAG = 0.1;
const FLAWS = {
  too_small: "small",
  turned_away: "turned away",
  dark: "dark",
  blurred: "blurred",
  cut_off: "cut off by the edge",
};

export function drawOverlay(view) {
  const { frame } = view;
  if (frame) byId("picture").style.setProperty("--ratio", frame.width / frame.height);
  drawBoxes(view);
  drawPace(view);
  showHint(frame ? advice(view) : "");
}

function drawBoxes({ frame, face: shown, model, choose }) {
  const faces = frame?.faces ?? [];
  const create = (id) => element("div", { className: "box", onclick: () => choose(id) }, element("span"));
  syncChildren(
    byId("boxes"),
    faces.map(({ id }) => id),
    create,
  ).forEach((outline, index) => {
    const { id, box, label, posterior } = faces[index];
    const across = (pixels) => `${(100 * pixels) / frame.width}%`;
    const down = (pixels) => `${(100 * pixels) / frame.height}%`;
    Object.assign(outline.style, { top: down(box.y), width: across(box.width), height: down(box.height) });
    setColor(outline, model.colors.get(label)).style.setProperty("--x", across(box.x));
    outline.classList.toggle("shown", id === shown?.id);
    outline.dataset.tag = placeOfTag(box, frame.height);
    setText(outline.firstChild, `${id} · ${label} ${percent(posterior[label])}`);
  });
}

function placeOfTag(box, height) {
  if (box.y > ROOM_FOR_TAG * height) return "above";
  return box.y + box.height < (1 - ROOM_FOR_TAG) * height ? "below" : "inside";
}

function drawPace({ recording, timeMs, latencyMs }) {
  const frames = recording.between(timeMs - RATE_OVER_MS, timeMs);
  const spanMs = frames.at(-1)?.timestamp_ms - frames[0]?.timestamp_ms;
  byId("pace").hidden = !(spanMs > 0);
  setText(byId("rate"), `${Math.round((1000 * (frames.length - 1)) / spanMs)} fps`);
  setText(byId("latency"), latencyMs === undefined ? "" : `${Math.round(latencyMs)} ms`);
}

function advice({ recording, frame, face, chosenId }) {
  if (!frame.faces.length) return recording.kind === "still" ? "No face in this picture" : "No face in view";
  if (!face) return `Face ${chosenId} is not in view`;
  if (face.quality.length)
    return `Less certain: the face is ${face.quality.map((flaw) => FLAWS[flaw]).join(", ")}`;
  return frame.faces_ignored ? `Other faces not followed: ${frame.faces_ignored}` : "";
}
