// Turns whatever is given as a picture into what a request can carry.

import { borrow, giveBack } from "./canvases.js";
import { compress, drawSmoothly, snapshot } from "./drawing.js";

/**
 * @import { Drawable } from "./drawing.js"
 * @import { Box } from "./index.js"
 */

/**
 * @typedef {Blob | ArrayBuffer | Uint8Array} Bytes
 * @typedef {Bytes | Drawable | string} Picture A file's bytes, something on a page, base64 or a data URL.
 * @typedef {Blob | Uint8Array<ArrayBuffer> | string} Encoded
 */

/** Of a face's box, on each side: room for the chin and brow, but not for a neighbour's face. */
const FACE_MARGIN = 0.3;
const BYTES_AT_ONCE = 2 ** 14;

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
export function fromBase64(text) {
  const letters = atob(text.replace(/^data:.*?,/, ""));
  const bytes = new Uint8Array(letters.length);
  // `Uint8Array.from` would call a function for each byte.
  for (let index = 0; index < bytes.length; index++) bytes[index] = letters.charCodeAt(index);
  return bytes;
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
  const bytes = new Uint8Array(await asBlob(picture).arrayBuffer());
  let letters = "";
  for (let start = 0; start < bytes.length; start += BYTES_AT_ONCE) {
    letters += String.fromCharCode(...bytes.subarray(start, start + BYTES_AT_ONCE));
  }
  return btoa(letters);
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
