// Copies, shrinks and compresses pixels in a browser.

/**
 * @import { Box } from "./index.js"
 * @typedef {CanvasRenderingContext2D} Context
 * @typedef {{ width: number, height: number }} Size
 * @typedef {HTMLVideoElement | HTMLImageElement | HTMLCanvasElement | ImageBitmap} Drawable
 */

const JPEG_QUALITY = 0.85;
/** How much one step may shrink. Faces come out as smooth as by averaging; a large picture takes fewer steps. */
const STRIDE = { fine: 1.6, quick: 2 };
/** The canvases for the steps of shrinking are multiples of this, so that a face which sways reuses them. */
const STEP_GRID = 64;
/** Spare canvases, enough for all that one frame needs, at 1080p. */
const KEPT = { canvases: 24, pixels: 2 ** 23 };

/**
 * The latest first.
 * @type {Context[]}
 */
let spares = [];

/**
 * A canvas of this size, filled with grey. Making or resizing one takes longer than drawing a whole frame on it.
 * @param {Size} size
 */
export function borrow({ width, height }) {
  const index = spares.findIndex(({ canvas }) => canvas.width === width && canvas.height === height);
  const context = index < 0 ? newCanvas({ width, height }) : spares.splice(index, 1)[0];
  Object.assign(context, { fillStyle: "gray", globalCompositeOperation: "source-over" });
  context.fillRect(0, 0, width, height);
  return context;
}

/** @param {Context} context */
export function giveBack(context) {
  let pixels = 0;
  spares = [context, ...spares].slice(0, KEPT.canvases).filter(({ canvas }) => {
    pixels += canvas.width * canvas.height;
    return pixels <= KEPT.pixels;
  });
}

/** @param {Size} size */
function newCanvas(size) {
  const canvas = Object.assign(document.createElement("canvas"), size);
  // In main memory, where it can be compressed without a wait for the graphics card.
  return /** @type {Context} */ (canvas.getContext("2d", { alpha: false, willReadFrequently: true }));
}

/**
 * What `source` shows at this moment, on a borrowed canvas.
 * @param {Drawable} source
 * @param {number} [longestSide] A larger picture is scaled down to this many pixels.
 */
export function snapshot(source, longestSide = Infinity) {
  const whole = boxOf(source);
  if (!whole.width) throw new TypeError("There is no picture to capture yet. Wait until it has loaded.");
  const scale = Math.min(1, longestSide / Math.max(whole.width, whole.height));
  const [width, height] = [whole.width, whole.height].map((side) => Math.max(1, Math.round(side * scale)));
  const context = borrow({ width, height });
  try {
    drawSmoothly(context, source, { from: whole, to: boxOf(context.canvas), stride: STRIDE.quick });
    // This throws for another site's picture, which leaves every canvas that it has touched unreadable.
    context.getImageData(0, 0, 1, 1);
  } catch (error) {
    spares = [];
    throw error;
  }
  return context;
}

/**
 * Firefox blends only the four nearest pixels, whatever `imageSmoothingQuality` says. That makes a much
 * smaller copy jagged, so it is shrunk in several equal steps.
 * @param {Context} context
 * @param {Drawable} source
 * @param {{ from: Box, to: Box, stride?: number }} how
 */
export function drawSmoothly(context, source, { from, to, stride = STRIDE.fine }) {
  const ratio = Math.max(from.width / to.width, from.height / to.height);
  const steps = Math.ceil(Math.log(ratio) / Math.log(stride));
  if (steps <= 1) return drawPart(context, source, { from, to });
  const [width, height] = /** @type {const} */ (["width", "height"]).map((side) =>
    Math.floor(from[side] * (to[side] / from[side]) ** (1 / steps)),
  );
  const onGrid = (/** @type {number} */ side) => STEP_GRID * Math.ceil(side / STEP_GRID);
  const [step, between] = [
    borrow({ width: onGrid(width), height: onGrid(height) }),
    { x: 0, y: 0, width, height },
  ];
  drawPart(step, source, { from, to: between });
  drawSmoothly(context, step.canvas, { from: between, to, stride });
  giveBack(step);
}

/**
 * A borrowed canvas as a JPEG data URL, after which it is given back. `toBlob` would wait for idle time.
 * @param {Context} context
 */
export function compress(context) {
  const jpeg = context.canvas.toDataURL("image/jpeg", JPEG_QUALITY);
  giveBack(context);
  return jpeg;
}

/** @type {(context: Context, source: Drawable, boxes: { from: Box, to: Box }) => void} */
function drawPart(context, source, { from, to }) {
  context.drawImage(source, from.x, from.y, from.width, from.height, to.x, to.y, to.width, to.height);
}

/**
 * @param {Drawable} source
 * @returns {Box}
 */
export function boxOf(source) {
  if (!globalThis.document || !(source instanceof Object && "width" in source))
    throw new TypeError("Give a picture as bytes, a Blob, base64, or a video, image or canvas element.");
  const corner = { x: 0, y: 0 };
  if ("videoWidth" in source) return { ...corner, width: source.videoWidth, height: source.videoHeight };
  if ("naturalWidth" in source)
    return { ...corner, width: source.naturalWidth, height: source.naturalHeight };
  return { ...corner, width: source.width, height: source.height };
}
