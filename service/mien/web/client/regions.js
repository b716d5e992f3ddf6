// Sends only the parts of a frame that the server has asked for. Which parts, and when, is its choice alone.

import { borrow } from "./canvases.js";
import { boxOf, compress, drawSmoothly } from "./drawing.js";
import { fromBase64 } from "./pictures.js";

/**
 * @import { Context } from "./canvases.js"
 * @import { Region } from "./index.js"
 * @import { Encoded } from "./pictures.js"
 * @typedef {{ image: Encoded, regions?: Region[] }} Payload What a frame carries beside its number and time.
 */

/**
 * The regions, one below another. With none, or with those of a picture of another size, the whole picture.
 * @param {Context} pixels
 * @param {Region[]} wanted
 * @returns {Payload}
 */
export function cutOut({ canvas }, wanted) {
  const [whole, last] = [boxOf(canvas), wanted.at(-1)];
  const regions = last?.width === whole.width && last.height === whole.height ? wanted : [];
  const parts = regions.length
    ? regions
    : [{ ...whole, scaled_width: whole.width, scaled_height: whole.height }];
  const sheet = borrow({
    width: Math.max(...parts.map((part) => part.scaled_width)),
    height: parts.reduce((sum, part) => sum + part.scaled_height, 0),
  });
  // The server reads only brightness, and colour would add a sixth to the bytes.
  sheet.globalCompositeOperation = "luminosity";
  let y = 0;
  for (const from of parts) {
    drawSmoothly(sheet, canvas, {
      from,
      to: { x: 0, y, width: from.scaled_width, height: from.scaled_height },
    });
    y += from.scaled_height;
  }
  return { image: fromBase64(compress(sheet)), regions };
}
