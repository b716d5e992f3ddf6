// Captures and encodes pictures. Every picture that the client sends comes through here.

/** @import { Box } from "./index.js" */

/**
 * @typedef {HTMLVideoElement | HTMLImageElement | HTMLCanvasElement | ImageBitmap} Drawable
 * @typedef {Blob | ArrayBuffer | Uint8Array} Bytes
 * @typedef {Bytes | Drawable | string} Picture A file's bytes, something on a page, base64 or a data URL.
 * @typedef {Blob | string} Encoded
 */

const JPEG_QUALITY = 0.85;
/** Of a face's box, on each side: room for the chin and brow, but not for a neighbour's face. */
const FACE_MARGIN = 0.3;
const BYTES_AT_ONCE = 2 ** 14;

/** @type {CanvasRenderingContext2D | undefined} */
let scratch;

/**
 * What `source` shows now, as a JPEG data URL. `toBlob` would wait for idle time, which adds lag.
 * @param {Drawable} source
 * @param {object} [options]
 * @param {number} [options.longestSide] A larger picture is scaled down to this many pixels.
 * @param {Box} [options.face] Only the face in this box of the scaled picture is kept; the rest is grey.
 * @param {Box} [options.at] Where to put that face, if not where it is.
 */
export function capture(source, { longestSide = Infinity, face, at = face } = {}) {
  const [fullWidth, fullHeight] = sizeOf(source);
  if (!fullWidth) throw new TypeError("There is no picture to capture yet. Wait until it has loaded.");
  const scale = Math.min(1, longestSide / Math.max(fullWidth, fullHeight));
  const [width, height] = [Math.round(fullWidth * scale), Math.round(fullHeight * scale)];
  scratch ??= /** @type {CanvasRenderingContext2D} */ (
    document.createElement("canvas").getContext("2d", { alpha: false, willReadFrequently: true })
  );
  const { canvas } = scratch;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  scratch.fillStyle = "gray";
  scratch.fillRect(0, 0, width, height);
  if (face && at) scratch.drawImage(source, ...withMargin(face, 1 / scale), ...withMargin(at, 1));
  else scratch.drawImage(source, 0, 0, width, height);
  try {
    return canvas.toDataURL("image/jpeg", JPEG_QUALITY);
  } catch (error) {
    // Another site's picture has made this canvas unreadable for good.
    scratch = undefined;
    throw error;
  }
}

/**
 * @param {Picture} picture
 * @returns {Encoded}
 */
export function encode(picture) {
  if (typeof picture === "string") return picture;
  return isBytes(picture) ? asBlob(picture) : capture(picture);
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
  if (typeof image !== "string") return image;
  return new Blob([Uint8Array.from(atob(image.replace(/^data:.*?,/, "")), (letter) => letter.charCodeAt(0))]);
}

/**
 * For a picture inside JSON.
 * @param {Picture} picture
 */
export async function asText(picture) {
  const image = encode(picture);
  if (typeof image === "string") return image;
  const bytes = new Uint8Array(await image.arrayBuffer());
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

/** @param {Drawable} source */
function sizeOf(source) {
  if (!globalThis.document || !(source instanceof Object && "width" in source))
    throw new TypeError("Give a picture as bytes, a Blob, base64, or a video, image or canvas element.");
  if ("videoWidth" in source) return [source.videoWidth, source.videoHeight];
  return "naturalWidth" in source
    ? [source.naturalWidth, source.naturalHeight]
    : [source.width, source.height];
}

/**
 * @param {Box} box
 * @param {number} scale
 * @returns {[number, number, number, number]}
 */
function withMargin({ x, y, width, height }, scale) {
  const grown = 1 + 2 * FACE_MARGIN;
  const [left, top] = [x - FACE_MARGIN * width, y - FACE_MARGIN * height];
  return [scale * left, scale * top, scale * grown * width, scale * grown * height];
}
