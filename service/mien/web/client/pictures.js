// Turns whatever is given as a picture into what a request can carry.

import { borrow, boxOf, compress, drawSmoothly, giveBack, snapshot } from "./drawing.js";

/**
 * @import { Context, Drawable } from "./drawing.js"
 * @import { Box, Region } from "./index.js"
 */

/**
 * @typedef {Blob | ArrayBuffer | Uint8Array} Bytes
 * @typedef {Bytes | Drawable | string} Picture A file's bytes, something on a page, base64 or a data URL.
 * @typedef {Blob | Uint8Array<ArrayBuffer> | string} Encoded
 * @typedef {{ image: Encoded, regions?: Region[] }} Payload What a frame carries beside its number and time.
 */

/** Of a face's box, on each side: room for the chin and brow, but not for a neighbour's face. */
const FACE_MARGIN = 0.3;

/**
 * What `source` shows now, as a JPEG data URL.
 * @param {Drawable} source
 * @param {object} [options]
 * @param {number} [options.longestSide] A larger picture is scaled down to this many pixels.
 * @param {Box} [options.face] Only the face in this box of the scaled picture is kept; the rest is grey.
 * @param {Box} [options.at] Where to put that face, if not where it is.
 */
export function capture(source, { longestSide, face, at = face } = {}) {
  const whole = snapshot(source, longestSide);
  if (!(face && at)) return compress(whole);
  const alone = borrow(whole.canvas);
  drawSmoothly(alone, whole.canvas, { from: withMargin(face), to: withMargin(at) });
  giveBack(whole);
  return compress(alone);
}

/**
 * Whether it is a file already, and not pixels on a page.
 * @param {Picture} picture
 * @returns {picture is Bytes | string}
 */
export const isFile = (picture) => typeof picture === "string" || isBytes(picture);

/**
 * @param {Picture} picture
 * @returns {Encoded}
 */
export function encode(picture) {
  if (!isFile(picture)) return fromBase64(capture(picture));
  return typeof picture === "string" ? picture : asBlob(picture);
}

/** @param {string} text Or a data URL. */
const fromBase64 = (text) => Uint8Array.fromBase64(text.replace(/^data:.*?,/, ""));

/**
 * The regions that the server has asked for, one below another. With none, or with those of a picture of
 * another size, the whole picture.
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

/**
 * The body of a request that takes one picture.
 * @param {Encoded} image
 */
export const asBody = (image) => (typeof image === "string" ? JSON.stringify({ image }) : image);

/** @param {Bytes} bytes */
export function asBlob(bytes) {
  if (!isBytes(bytes))
    throw new TypeError("Give the file's bytes or a Blob. A path or an address is not read.");
  return bytes instanceof Blob ? bytes : new Blob([/** @type {BlobPart} */ (bytes)]);
}

/**
 * For a picture in a form.
 * @param {Picture} picture
 */
export function asFile(picture) {
  const image = encode(picture);
  return asBlob(typeof image === "string" ? fromBase64(image) : image);
}

/**
 * For a picture inside JSON.
 * @param {Picture} picture
 */
export async function asText(picture) {
  if (!isFile(picture)) return capture(picture);
  if (typeof picture === "string") return picture;
  return (await asBlob(picture).bytes()).toBase64();
}

/**
 * @param {unknown} value
 * @returns {value is Bytes}
 */
const isBytes = (value) => value instanceof Blob || value instanceof ArrayBuffer || ArrayBuffer.isView(value);

/** @param {Box} box */
function withMargin({ x, y, width, height }) {
  const [across, down] = [FACE_MARGIN * width, FACE_MARGIN * height];
  return { x: x - across, y: y - down, width: width + 2 * across, height: height + 2 * down };
}
