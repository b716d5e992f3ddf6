// Shows a file as the server saw it, where the browser can.

import { asFile, capture } from "./client/pictures.js";
import { animation, still, video } from "./stage.js";

/**
 * @import { Recording } from "./recording.js"
 * @typedef {{ element: HTMLElement, showFrame?: (index: number) => void }} Media
 */

/** Of the ratio of width to height, which rounding can move a little. */
const SAME_SHAPE = 0.02;
const CHUNK_HEAD = 8;
const EXIF_MARK = "Exif\0\0";
const LONGEST_SEGMENT = 60_000;
const LONGEST_SIDE = 4096;

/**
 * Begins to load a video, whose length shows how far the analysis has got.
 * @param {File} file
 * @param {Recording} recording
 * @param {AbortSignal} signal The file is let go when it aborts.
 * @returns {() => Promise<Media | undefined>} Finishes, once the server has read it.
 */
export function beginMedia(file, recording, signal) {
  // WebKit can hang for good when a player that was given a picture is given the next file.
  const asVideo = recording.kind === "video" ? openVideo(file, signal) : undefined;
  return async () => {
    if (recording.frameCount > 1) return (await asVideo) ?? openAnimation(file, signal);
    return (await openStill(file, recording, signal)) ?? asVideo ?? openVideo(file, signal);
  };
}

/**
 * @param {File} file
 * @param {AbortSignal} signal
 */
async function openVideo(file, signal) {
  // A video whose sound alone can be decoded loads with no width.
  return (await load(video, file, signal)) && video.videoWidth ? { element: video } : undefined;
}

/**
 * @param {File} file
 * @param {Recording} recording
 * @param {AbortSignal} signal
 */
async function openStill(file, recording, signal) {
  const frame = recording.frameAt(0);
  if (!frame || !(await load(still, await upright(file).catch(() => file), signal))) return undefined;
  // No picture is better than one that is turned away from its boxes.
  const stretch = still.naturalWidth / still.naturalHeight / (frame.width / frame.height);
  return Math.abs(stretch - 1) < SAME_SHAPE ? { element: still } : undefined;
}

/**
 * A GIF or the like. An image element would play it, but not in step with its results.
 * @param {File} file
 * @param {AbortSignal} signal
 * @returns {Promise<Media | undefined>}
 */
async function openAnimation(file, signal) {
  if (!globalThis.ImageDecoder) return undefined;
  for (const type of ["image/gif", "image/png", "image/webp", "image/avif"]) {
    const decoder = new ImageDecoder({ type, data: file.stream() });
    // For the wrong type these fail as well, and Firefox would log each.
    Promise.allSettled([decoder.completed, decoder.tracks.ready]);
    let wanted = 0;
    const draw = async (/** @type {number} */ frameIndex) => {
      wanted = frameIndex;
      const { image } = await decoder.decode({ frameIndex });
      if (frameIndex === wanted) {
        Object.assign(animation, { width: image.displayWidth, height: image.displayHeight });
        animation.getContext("2d")?.drawImage(image, 0, 0);
      }
      image.close();
    };
    try {
      await draw(0);
      signal.addEventListener("abort", () => decoder.close());
      // A frame that the browser cannot decode leaves the one before it on show.
      return { element: animation, showFrame: (index) => draw(index).catch(() => {}) };
    } catch {
      decoder.close();
    }
  }
  return undefined;
}

/**
 * Whether the browser can show it.
 * @param {HTMLVideoElement | HTMLImageElement} element
 * @param {Blob} content
 * @param {AbortSignal} signal
 * @returns {Promise<boolean>}
 */
async function load(element, content, signal) {
  if (signal.aborted) return false;
  const address = URL.createObjectURL(content);
  element.src = address;
  signal.addEventListener("abort", () => {
    element.removeAttribute("src");
    if (element === video) video.load();
    URL.revokeObjectURL(address);
  });
  return new Promise((resolve) => {
    element.onload = element.onloadedmetadata = () => resolve(true);
    element.onerror = () => resolve(false);
  });
}

/**
 * The server turns any picture as its EXIF says, and only for a JPEG do all browsers do so. So a WebP or a PNG
 * that has EXIF becomes a JPEG with the same EXIF, and any other file is left as it is.
 * @param {Blob} file
 */
async function upright(file) {
  const bytes = await file.bytes();
  const exif = findExif(bytes);
  if (!exif) return file;
  const tags = bytes.slice(exif.start, exif.start + Math.min(exif.size, LONGEST_SEGMENT));
  // Without it, so that a browser which does read it cannot turn the picture twice.
  const stored = capture(await createImageBitmap(new Blob(exif.without)), { longestSide: LONGEST_SIDE });

  const segment = new Blob([lettersAt(tags, 0, EXIF_MARK.length) === EXIF_MARK ? "" : EXIF_MARK, tags]);
  const length = segment.size + 2;
  const opening = Uint8Array.of(0xff, 0xd8, 0xff, 0xe1, length >> 8, length & 0xff);
  return new Blob([opening, segment, asFile(stored).slice(2)], { type: "image/jpeg" });
}

/**
 * Where its chunk's content is, and the parts of a file that lacks it.
 * @param {Uint8Array<ArrayBuffer>} bytes
 */
function findExif(bytes) {
  const view = new DataView(bytes.buffer);
  if (lettersAt(bytes, 8, 4) === "WEBP") {
    // A chunk is a name, a size, and content that is padded to an even length.
    for (let at = 12, size = 0; at + CHUNK_HEAD <= bytes.length; at += CHUNK_HEAD + size + (size % 2)) {
      size = view.getUint32(at + 4, true);
      const without = [bytes.subarray(0, at), "JUNK", bytes.subarray(at + 4)];
      if (lettersAt(bytes, at, 4) === "EXIF") return { start: at + CHUNK_HEAD, size, without };
    }
  } else if (lettersAt(bytes, 1, 3) === "PNG") {
    // A chunk is a size, a name, content and a checksum.
    for (let at = 8, size = 0; at + CHUNK_HEAD <= bytes.length; at += CHUNK_HEAD + size + 4) {
      size = view.getUint32(at);
      const without = [bytes.subarray(0, at), bytes.subarray(at + CHUNK_HEAD + size + 4)];
      if (lettersAt(bytes, at + 4, 4) === "eXIf") return { start: at + CHUNK_HEAD, size, without };
    }
  }
  return undefined;
}

/** @type {(bytes: Uint8Array, start: number, count: number) => string} */
const lettersAt = (bytes, start, count) => String.fromCharCode(...bytes.subarray(start, start + count));
