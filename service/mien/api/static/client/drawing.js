// Copies, shrinks and compresses pixels in a browser.

import { borrow, discardSpares, giveBack } from "./canvases.js";

/**
 * @import { Context } from "./canvases.js"
 * @import { Box } from "./index.js"
 * @typedef {HTMLVideoElement | HTMLImageElement | HTMLCanvasElement | ImageBitmap} Drawable
 */

const JPEG_QUALITY = 0.85;
/** The canvases for the steps of shrinking are multiples of this, so that a face which sways reuses them. */
const STEP_GRID = 64;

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
    drawSmoothly(context, source, { from: whole, to: boxOf(context.canvas) });
    context.getImageData(0, 0, 1, 1);
  } catch (error) {
    // Another site's picture cannot be read, and nor can any canvas that it has touched.
    discardSpares();
    throw error;
  }
  return context;
}

/**
 * Firefox blends only the four nearest pixels, whatever `imageSmoothingQuality` says. That makes a face jagged
 * at less than half its size, so it is shrunk in equal steps, none by more than half.
 * @param {Context} context
 * @param {Drawable} source
 * @param {{ from: Box, to: Box }} boxes
 */
export function drawSmoothly(context, source, { from, to }) {
  const steps = Math.ceil(Math.log2(Math.max(from.width / to.width, from.height / to.height)));
  if (steps <= 1) return drawPart(context, source, { from, to });
  const [width, height] = /** @type {const} */ (["width", "height"]).map((side) =>
    Math.ceil(from[side] * (to[side] / from[side]) ** (1 / steps)),
  );
  const onGrid = (/** @type {number} */ side) => STEP_GRID * Math.ceil(side / STEP_GRID);
  const [step, between] = [
    borrow({ width: onGrid(width), height: onGrid(height) }),
    { x: 0, y: 0, width, height },
  ];
  drawPart(step, source, { from, to: between });
  drawSmoothly(context, step.canvas, { from: between, to });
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
