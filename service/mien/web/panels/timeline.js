// Each class's posterior over time. It scrolls with the camera, and with a video's player.

import { byId, setText } from "../dom.js";
import { clock, percent } from "../format.js";
import { blank, measure, polyline } from "./canvas.js";

/**
 * @import { FaceResult, FrameResult } from "../client/index.js"
 * @import { View } from "../dashboard.js"
 * @import { Context, Look } from "./canvas.js"
 * @typedef {ReturnType<typeof layOut>} Plot
 * @typedef {{ ms: number, face: FaceResult }[]} Run
 */

const MARGIN = { left: 38, right: 14, top: 6, bottom: 20 };
const WIDEST_MS = 20_000;
const MS_PER_PIXEL = 30;
const GAP_MS = 2000;
const TICKS_MS = [1000, 2000, 5000, 10_000];
const TICK_SPACING = 64;

const canvas = byId("timeline", HTMLCanvasElement);

/** @param {View} view */
export function drawTimeline(view) {
  const { recording, model, timeMs, player } = view;
  const look = measure(canvas);
  const context = blank(canvas, look);
  const plot = layOut(view, look);
  setText(
    byId("timeline-note"),
    recording.kind === "still" ? "a picture has none" : "probability of each expression",
  );
  drawAxes(context, plot, look);
  context.beginPath();
  context.rect(MARGIN.left, 0, look.width, look.height);
  context.clip();
  for (const run of unbrokenRuns(recording.between(plot.fromMs, plot.toMs), view.faceIn)) {
    for (const [label, color] of model.colors) drawCurve(context, plot, run, label, color);
  }
  if (player) {
    context.fillStyle = look.text;
    context.fillRect(plot.x(timeMs) - 1, 0, 2, plot.y(0));
  }
  canvas.onclick = (event) => player?.seek(plot.timeAt(event.offsetX));
}

/**
 * @param {View} view
 * @param {Look} look
 */
function layOut({ recording, timeMs, player }, look) {
  const width = look.width - MARGIN.left - MARGIN.right;
  const height = look.height - MARGIN.top - MARGIN.bottom;
  const lengthMs = player ? Math.max(recording.endMs - recording.startMs, 1) : Infinity;
  const spanMs = Math.min(WIDEST_MS, width * MS_PER_PIXEL, lengthMs);
  const fromMs = Math.max(recording.startMs, Math.min(timeMs - spanMs / 2, recording.endMs - spanMs));
  return {
    fromMs,
    toMs: fromMs + spanMs,
    tickMs: TICKS_MS.find((ms) => (ms / spanMs) * width >= TICK_SPACING) ?? WIDEST_MS,
    x: (/** @type {number} */ ms) => MARGIN.left + ((ms - fromMs) / spanMs) * width,
    y: (/** @type {number} */ share) => MARGIN.top + (1 - share) * height,
    timeAt: (/** @type {number} */ x) => fromMs + ((x - MARGIN.left) / width) * spanMs,
  };
}

/** @type {(context: Context, plot: Plot, look: Look) => void} */
function drawAxes(context, { fromMs, toMs, tickMs, x, y }, look) {
  Object.assign(context, {
    font: `11px ${look.font}`,
    fillStyle: look.quiet,
    strokeStyle: look.line,
    textAlign: "right",
  });
  for (const share of [0, 0.5, 1]) {
    context.stroke(polyline([fromMs, toMs].map((ms) => [x(ms), y(share)])));
    context.fillText(percent(share), MARGIN.left - 7, y(share));
  }
  context.textAlign = "center";
  for (let ms = Math.ceil(fromMs / tickMs) * tickMs; ms <= toMs; ms += tickMs) {
    context.fillText(clock(ms, 0), x(ms), y(0) + 14);
  }
}

/**
 * No line is drawn across a time without a readable face, or from one face to another.
 * @param {FrameResult[]} frames
 * @param {View["faceIn"]} faceIn
 */
function unbrokenRuns(frames, faceIn) {
  /** @type {Run[]} */
  const runs = [];
  let last;
  for (const frame of frames) {
    const face = faceIn(frame);
    const sample = face?.readable ? { ms: frame.timestamp_ms, face } : undefined;
    if (sample && (sample.face.id !== last?.face.id || sample.ms - last.ms > GAP_MS)) runs.push([]);
    if (sample) runs.at(-1)?.push(sample);
    last = sample;
  }
  return runs;
}

/** @type {(context: Context, plot: Plot, run: Run, label: string, color: string) => void} */
function drawCurve(context, { x, y }, run, label, color) {
  const curve = polyline(run.map(({ ms, face }) => [x(ms), y(face.posterior[label])]));
  Object.assign(context, { strokeStyle: color, fillStyle: color, lineWidth: 1.75 });
  context.stroke(curve);
  curve.lineTo(x(run[run.length - 1].ms), y(0));
  curve.lineTo(x(run[0].ms), y(0));
  context.globalAlpha = 0.16;
  context.fill(curve);
  context.globalAlpha = 1;
}
