// The face's recent path, over the model's gallery.

import { byId, hasChanged } from "../dom.js";
import { blank, measure, polyline } from "./canvas.js";

/**
 * @import { View } from "../dashboard.js"
 * @import { Model } from "../server.js"
 * @import { Point } from "../projection.js"
 * @import { Context, Look } from "./canvas.js"
 * @typedef {{ x: number, y: number, half: number }} Name
 * @typedef {(point: Point) => Point} Placing From the flat layout to the canvas.
 */

const TRAIL_MS = 3000;
const PADDING = 14;
/** At each edge, this share of the gallery is left outside the view, so that the rest has room. */
const OUTLIERS = 0.004;
const DOTS_PER_CLASS = 220;
const NAME = { length: 14, height: 15 };

const [galleryCanvas, pathCanvas] = [byId("gallery", HTMLCanvasElement), byId("path", HTMLCanvasElement)];

/** @type {Placing} */
let place;
/**
 * Each embedding stays on the trail for many drawings, and laying it out takes a search of the gallery.
 * @type {WeakMap<Point, Point>}
 */
const laidOut = new WeakMap();

/** @param {View} view */
export function drawManifold({ recording, model, timeMs, face }) {
  const look = measure(pathCanvas);
  if (hasChanged(galleryCanvas, [model, devicePixelRatio, ...Object.values(look)])) {
    place = fitInto(look, model.clusters);
    drawGallery(blank(galleryCanvas, look), model, look);
  }
  const context = blank(pathCanvas, look);
  if (!face) return;
  const layOut = (/** @type {Point} */ embedding) => {
    const point = laidOut.get(embedding) ?? model.project(embedding);
    laidOut.set(embedding, point);
    return point;
  };
  /** @type {(value: number, size: number) => number} */
  const inside = (value, size) => Math.min(Math.max(value, PADDING), size - PADDING);
  const trail = recording
    .between(timeMs - TRAIL_MS, timeMs)
    .flatMap((frame) => frame.faces.filter(({ id }) => id === face.id))
    .map(({ embedding }) => place(layOut(embedding)))
    .map(([x, y]) => [inside(x, look.width), inside(y, look.height)]);
  drawTrail(context, trail, model.colors.get(face.label) ?? look.text, look);
}

/**
 * @param {Look} look
 * @param {Model["clusters"]} clusters
 * @returns {Placing}
 */
function fitInto({ width, height }, clusters) {
  const points = clusters.flatMap((cluster) => cluster.points);
  const scales = [width, height].map((size, axis) => {
    const sorted = points.map((point) => point[axis]).sort((a, b) => a - b);
    const skipped = Math.floor(sorted.length * OUTLIERS);
    const [low, high] = [sorted[skipped], sorted[sorted.length - 1 - skipped]];
    return (/** @type {number} */ value) =>
      PADDING + (high > low ? (value - low) / (high - low) : 0.5) * (size - 2 * PADDING);
  });
  return (point) => scales.map((scale, axis) => scale(point[axis]));
}

/** @type {(context: Context, centre: Point, radius: number) => void} */
function disc(context, [x, y], radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fill();
}

/** @type {(context: Context, model: Model, look: Look) => void} */
function drawGallery(context, model, look) {
  // Rare classes go on top.
  const clusters = model.clusters.toSorted((a, b) => b.points.length - a.points.length);
  for (const { label, points } of clusters) {
    Object.assign(context, { fillStyle: model.colors.get(label), globalAlpha: 0.5 });
    for (const point of points.slice(0, DOTS_PER_CLASS)) disc(context, place(point), 2);
  }
  Object.assign(context, { font: `600 12px ${look.font}`, textAlign: "center", globalAlpha: 1 });
  Object.assign(context, { fillStyle: look.text, strokeStyle: look.card, lineWidth: 3.5 });
  /** @type {Name[]} */
  const taken = [];
  for (const { label, centre } of clusters) drawName(context, label, place(centre), taken, look);
}

/**
 * At its class's centre, or just above or below if another name is there.
 * @type {(context: Context, label: string, centre: Point, taken: Name[], look: Look) => void}
 */
function drawName(context, label, [centreX, centreY], taken, look) {
  const name = label.length > NAME.length ? `${label.slice(0, NAME.length - 1)}…` : label;
  const half = context.measureText(name).width / 2 + 2;
  const x = Math.min(Math.max(centreX, half), look.width - half);
  const isFree = (/** @type {number} */ y) =>
    taken.every((at) => Math.abs(at.x - x) > at.half + half || Math.abs(at.y - y) >= NAME.height);
  const [top, bottom] = [NAME.height / 2, look.height - NAME.height / 2];
  const y = [0, -1, 1]
    .map((lines) => Math.min(Math.max(centreY + lines * NAME.height, top), bottom))
    .find(isFree);
  if (y === undefined) return;
  taken.push({ x, y, half });
  context.strokeText(name, x, y);
  context.fillText(name, x, y);
}

/** @type {(context: Context, trail: Point[], color: string, look: Look) => void} */
function drawTrail(context, trail, color, look) {
  Object.assign(context, { strokeStyle: look.text, lineWidth: 1.75 });
  for (let index = 1; index < trail.length; index += 1) {
    context.globalAlpha = (0.85 * index) / trail.length;
    context.stroke(polyline(trail.slice(index - 1, index + 1)));
  }
  for (const { radius, ...paint } of [
    { radius: 14, fillStyle: color, globalAlpha: 0.3 },
    { radius: 7.5, fillStyle: look.text, globalAlpha: 1 },
    { radius: 5.5, fillStyle: color, globalAlpha: 1 },
  ]) {
    disc(Object.assign(context, paint), trail[trail.length - 1], radius);
  }
}
