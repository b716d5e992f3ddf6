// Lends out canvases. Making or resizing one takes longer than drawing a whole frame on it.

/**
 * @typedef {CanvasRenderingContext2D} Context
 * @typedef {{ width: number, height: number }} Size
 */

/** Enough for all that one frame needs, at 1080p. */
const KEPT = { canvases: 24, pixels: 2 ** 23 };

/**
 * The latest first.
 * @type {Context[]}
 */
let spares = [];

/**
 * A canvas of this size, filled with grey.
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

export function discardSpares() {
  spares = [];
}

/** @param {Size} size */
function newCanvas(size) {
  const canvas = Object.assign(document.createElement("canvas"), size);
  // In main memory, where it can be compressed without a wait for the graphics card.
  return /** @type {Context} */ (canvas.getContext("2d", { alpha: false, willReadFrequently: true }));
}
