// Decides which moment and which face are shown, and has every panel draw them.

import { drawBaseline } from "./baseline.js";
import { drawDownloads } from "./download.js";
import { drawEpisodes } from "./episodes.js";
import { drawFaceChoice } from "./face-choice.js";
import { drawManifold } from "./manifold.js";
import { drawOverlay } from "./overlay.js";
import { drawPosterior, drawVerdict } from "./readings.js";
import { drawTimeline } from "./timeline.js";

const PANELS = [
  drawOverlay,
  drawFaceChoice,
  drawPosterior,
  drawVerdict,
  drawEpisodes,
  drawBaseline,
  drawDownloads,
  drawTimeline,
  drawManifold,
];
const LATENCY_SMOOTHING = 0.1;

let shown = null;
let isDue = false;

export function begin(recording) {
  shown = { recording, timeMs: 0, chosenId: null, latencyMs: undefined, seek: null };
  draw();
}

export function allowSeeking(seek) {
  shown.seek = seek;
  redraw();
}

export function showAt(timeMs) {
  shown.timeMs = timeMs;
  draw();
}

export function showNewest(latencyMs) {
  shown.timeMs = shown.recording.endMs;
  if (shown.latencyMs === undefined) shown.latencyMs = latencyMs;
  else shown.latencyMs += LATENCY_SMOOTHING * (latencyMs - shown.latencyMs);
  redraw();
}

/** At most once for each refresh of the screen. */
export function redraw() {
  if (isDue || !shown) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    draw();
  });
}

function choose(faceId) {
  shown.chosenId = faceId;
  redraw();
}

function draw() {
  const { recording, timeMs, chosenId } = shown;
  // With none chosen, the first face is the one seen longest.
  const faceIn = (frame) => frame?.faces.find(({ id }) => chosenId === null || id === chosenId);
  const frame = recording.frameAt(timeMs);
  const view = { ...shown, model: recording.model, frame, face: faceIn(frame), faceIn, choose };
  for (const drawPanel of PANELS) drawPanel(view);
}

for (const chart of document.querySelectorAll(".chart")) new ResizeObserver(redraw).observe(chart);
matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
