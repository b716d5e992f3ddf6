// The face's recent path, over the model's gallery.

import { blank, measure, polyline } from "./canvas.js";
import { byId } from "./dom.js";

const TRAIL_MS = 3000;
const PADDING = 14;
const OUTLIERS = 0.004;
const DOTS_PER_CLASS = 220;
const NAME = { length: 14, height: 15 };

const [galleryCanvas, pathCanvas] = [byId("gallery"), byId("path")];

let drawn = {};

export function drawManifold({ recording, model, timeMs, face }) {
  const look = measure(pathCanvas);
  const appearance = JSON.stringify([look, devicePixelRatio]);
  if (drawn.model !== model || drawn.appearance !== appearance) {
    drawn = { model, appearance, place: fitInto(look, model.clusters) };
    drawGallery(blank(galleryCanvas, look), drawn, look);
  }
  const context = blank(pathCanvas, look);
  if (!face) return;
  const inside = (value, size) => Math.min(Math.max(value, PADDING), size - PADDING);
  const trail = recording
    .between(timeMs - TRAIL_MS, timeMs)
    .flatMap((frame) => frame.faces.filter(({ id }) => id === face.id))
    .map(({ embedding }) => drawn.place(model.project(embedding)))
    .map(([x, y]) => [inside(x, look.width), inside(y, look.height)]);
  drawTrail(context, trail, model.colors.get(face.label), look);
}

function fitInto({ width, height }, clusters) {
  const points = clusters.flatMap((cluster) => cluster.points);
  const scales = [width, height].map((size, axis) => {
    const sorted = points.map((point) => point[axis]).sort((a, b) => a - b);
    const skipped = Math.floor(sorted.length * OUTLIERS);
    const [low, high] = [sorted[skipped], sorted.at(-1 - skipped)];
    return (value) => PADDING + (high > low ? (value - low) / (high - low) : 0.5) * (size - 2 * PADDING);
  });
  return (point) => scales.map((scale, axis) => scale(point[axis]));
}

function disc(context, [x, y], radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fill();
}

function drawGallery(context, { model, place }, look) {
  // Rare classes go on top.
  const clusters = model.clusters.toSorted((a, b) => b.points.length - a.points.length);
  for (const { label, points } of clusters) {
    Object.assign(context, { fillStyle: model.colors.get(label), globalAlpha: 0.5 });
    for (const point of points.slice(0, DOTS_PER_CLASS)) disc(context, place(point), 2);
  }
  Object.assign(context, { font: `600 12px ${look.font}`, textAlign: "center", globalAlpha: 1 });
  Object.assign(context, { fillStyle: look.text, strokeStyle: look.card, lineWidth: 3.5 });
  const taken = [];
  for (const { label, centre } of clusters) drawName(context, label, place(centre), taken, look);
}

/** At its class's centre, or just above or below if another name is there. */
function drawName(context, label, [centreX, centreY], taken, look) {
  const name = label.length > NAME.length ? `${label.slice(0, NAME.length - 1)}…` : label;
  const half = context.measureText(name).width / 2 + 2;
  const x = Math.min(Math.max(centreX, half), look.width - half);
  const isFree = (y) =>
    taken.every((at) => Math.abs(at.x - x) > at.half + half || Math.abs(at.y - y) >= NAME.height);
  const y = [0, -1, 1].map((lines) => centreY + lines * NAME.height).find(isFree);
  if (y === undefined) return;
  taken.push({ x, y, half });
  context.strokeText(name, x, y);
  context.fillText(name, x, y);
}

function drawTrail(context, trail, color, look) {
  Object.assign(context, { strokeStyle: look.text, lineWidth: 1.75 });
  for (let index = 1; index < trail.length; index += 1) {
    context.globalAlpha = (0.85 * index) / trail.length;
    context.stroke(polyline(trail.slice(index - 1, index + 1)));
  }
  for (const [fillStyle, globalAlpha, radius] of [
    [color, 0.3, 14],
    [look.text, 1, 7.5],
    [color, 1, 5.5],
  ]) {
    disc(Object.assign(context, { fillStyle, globalAlpha }), trail.at(-1), radius);
  }
}
