// Decides which recording, moment and face are shown, and has every panel draw them.

import { drawBaseline } from "./baseline.js";
import { byId } from "./dom.js";
import { notify } from "./notices.js";
import { drawEpisodes } from "./panels/episodes.js";
import { drawFaceChoice } from "./panels/face-choice.js";
import { drawManifold } from "./panels/manifold.js";
import { drawOverlay } from "./panels/overlay.js";
import { drawActions, drawExpression, drawGestures, drawValues } from "./panels/readings.js";
import { drawResults, keep } from "./panels/saving.js";
import { drawTimeline } from "./panels/timeline.js";
import { drawVerdicts } from "./panels/verdicts.js";
import { Person } from "./person.js";

/**
 * @import { FaceResult, FrameResult, Watch } from "./client/index.js"
 * @import { Recording } from "./recording.js"
 */

/**
 * @typedef {object} Shown
 * @property {Recording} recording
 * @property {number} timeMs
 * @property {number | null} chosenId
 * @property {number} [latencyMs]
 * @property {Watch} [watch] While the camera is live.
 * @property {{ seek(timeMs: number): void, pause(): void }} [player] While a video can be played.
 * @typedef {ReturnType<typeof currentView>} View
 */

/** Those that measure the page come first, or each would have the browser lay it out again. */
const PANELS = [
  drawManifold,
  drawTimeline,
  drawOverlay,
  drawFaceChoice,
  drawExpression,
  drawActions,
  drawGestures,
  drawVerdicts,
  drawEpisodes,
  drawBaseline,
  drawResults,
  drawValues,
];
const LATENCY_SMOOTHING = 0.1;

/** @type {Shown} */
let shown;
/**
 * Whom the user has chosen in front of the camera.
 * @type {Person | undefined}
 */
let chosen;
let isDue = false;

export const hasResults = () => shown?.recording.frameCount > 0;

/** @param {Recording} recording */
export function begin(recording) {
  if (hasResults()) {
    const act = () => byId("earlier-card").scrollIntoView({ block: "center" });
    notify("What came before is under Earlier results.", {
      offer: { name: "Show", act },
    });
  }
  keep(recording);
  chosen?.forgetNumbers();
  shown = { recording, timeMs: 0, chosenId: null };
  draw();
}

/**
 * Keeps the panels on the chosen person. While they are away, it is on the newcomer nearest their place, if any.
 * @param {FrameResult} frame
 */
export function followChosen(frame) {
  if (!chosen) return;
  const face = chosen.follow(frame) ?? chosen.newcomersIn(frame.faces).at(0);
  shown.chosenId = face?.id ?? shown.chosenId;
}

export function dropChosen() {
  chosen = undefined;
}

/**
 * Lets the panels use a camera or a player, until `signal` aborts.
 * @param {Pick<Shown, "watch" | "player">} controls
 * @param {AbortSignal} signal
 */
export function offer(controls, signal) {
  const offeredTo = Object.assign(shown, controls);
  signal.addEventListener("abort", () => {
    offeredTo.watch = offeredTo.player = undefined;
    redraw();
  });
  redraw();
}

/** @param {number} timeMs */
export function showAt(timeMs) {
  shown.timeMs = timeMs;
  draw();
}

/** @param {number} [latencyMs] */
export function showNewest(latencyMs) {
  shown.timeMs = shown.recording.endMs;
  if (latencyMs !== undefined) {
    shown.latencyMs ??= latencyMs;
    shown.latencyMs += LATENCY_SMOOTHING * (latencyMs - shown.latencyMs);
  }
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

/** @param {number | null} faceId */
function choose(faceId) {
  const faces = shown.recording.frameAt(shown.timeMs)?.faces ?? [];
  const face = faces.find(({ id }) => id === faceId);
  chosen = shown.watch && face && new Person(face, faces);
  shown.chosenId = faceId;
  redraw();
}

export function currentView() {
  const { recording, timeMs, chosenId } = shown;
  const ids = chosen?.ids ?? recording.sharingSeatWith(chosenId);
  /**
   * With none chosen, the first face is the one seen longest.
   * @type {(frame?: FrameResult) => FaceResult | undefined}
   */
  const faceIn = (frame) =>
    frame?.faces.find(({ id }) => chosenId === null || id === chosenId) ??
    frame?.faces.find(({ id }) => ids.has(id));
  const frame = recording.frameAt(timeMs);
  return { ...shown, model: recording.model, frame, face: faceIn(frame), faceIn, choose, redraw };
}

function draw() {
  const view = currentView();
  for (const drawPanel of PANELS) drawPanel(view);
}

for (const sized of document.querySelectorAll(".chart, #picture")) new ResizeObserver(redraw).observe(sized);
for (const details of document.querySelectorAll("details")) details.ontoggle = redraw;
matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
