// Readies a canvas for drawing in CSS pixels, sharply, in the page's current colours.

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

export function blank(canvas, { width, height }) {
  // Setting the size also clears the canvas and its state.
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(context, { lineJoin: "round", lineCap: "round", textBaseline: "middle" });
}

export function polyline(points) {
  const path = new Path2D();
  for (const [x, y] of points) path.lineTo(x, y);
  return path;
}
