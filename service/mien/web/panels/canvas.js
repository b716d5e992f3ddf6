// Readies a canvas for drawing in CSS pixels, sharply, in the page's current colours.

/**
 * @typedef {ReturnType<typeof measure>} Look
 * @typedef {CanvasRenderingContext2D} Context
 */

/** @param {HTMLCanvasElement} canvas */
export function measure(canvas) {
  const style = getComputedStyle(canvas);
  const [text, quiet, line, card] = ["--text", "--quiet", "--line", "--card"].map((name) =>
    style.getPropertyValue(name),
  );
  return {
    width: canvas.clientWidth,
    height: canvas.clientHeight,
    font: style.fontFamily,
    text,
    quiet,
    line,
    card,
  };
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Look} look
 * @returns {Context}
 */
export function blank(canvas, { width, height }) {
  const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
  if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
  const context = /** @type {Context} */ (canvas.getContext("2d"));
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(context, { lineJoin: "round", lineCap: "round", textBaseline: "middle" });
}

/** @param {number[][]} points */
export function polyline(points) {
  const path = new Path2D();
  for (const [x, y] of points) path.lineTo(x, y);
  return path;
}
