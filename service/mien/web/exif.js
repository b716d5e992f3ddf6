// The server turns a WebP as its EXIF says, and browsers do so only for a JPEG.

import { asFile, capture } from "./client/pictures.js";

const FIRST_CHUNK = 12;
const CHUNK_HEAD = 8;
const EXIF_MARK = "Exif\0\0";
const LONGEST_SEGMENT = 60_000;
const LONGEST_SIDE = 4096;

/**
 * A WebP that has EXIF, as a JPEG with the same EXIF. Any other file as it is.
 * @param {Blob} file
 */
export async function uprightWebp(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const exif = lettersAt(bytes, 8, 4) === "WEBP" && findChunk(bytes, "EXIF");
  if (!exif) return file;
  // Renamed, so that a browser which does read it cannot turn the picture twice.
  bytes.set(new TextEncoder().encode("JUNK"), exif.start - CHUNK_HEAD);
  const stored = capture(await createImageBitmap(new Blob([bytes])), { longestSide: LONGEST_SIDE });

  const tags = bytes.slice(exif.start, exif.start + Math.min(exif.size, LONGEST_SEGMENT));
  const segment = new Blob([lettersAt(tags, 0, EXIF_MARK.length) === EXIF_MARK ? "" : EXIF_MARK, tags]);
  const length = segment.size + 2;
  const opening = Uint8Array.of(0xff, 0xd8, 0xff, 0xe1, length >> 8, length & 0xff);
  return new Blob([opening, segment, asFile(stored).slice(2)], { type: "image/jpeg" });
}

/**
 * @param {Uint8Array} bytes
 * @param {string} name
 */
function findChunk(bytes, name) {
  for (let at = FIRST_CHUNK; at + CHUNK_HEAD <= bytes.length; ) {
    const size = new DataView(bytes.buffer).getUint32(at + 4, true);
    if (lettersAt(bytes, at, 4) === name) return { start: at + CHUNK_HEAD, size };
    at += CHUNK_HEAD + size + (size % 2);
  }
  return undefined;
}

/** @type {(bytes: Uint8Array, start: number, count: number) => string} */
const lettersAt = (bytes, start, count) => String.fromCharCode(...bytes.subarray(start, start + count));
