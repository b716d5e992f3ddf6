// Shows a file as the server saw it, where the browser can.

import { uprightWebp } from "./exif.js";
import { animation, still, video } from "./stage.js";

/**
 * @import { Recording } from "./recording.js"
 * @typedef {{ element: HTMLElement, showFrame?: (index: number) => void }} Media
 */

/** Of the ratio of width to height, which rounding can move a little. */
const SAME_SHAPE = 0.02;

/**
 * Begins to load it as a video, whose length shows how far the analysis has got.
 * @param {File} file
 * @param {AbortSignal} signal The file is let go when it aborts.
 * @returns {(recording: Recording) => Promise<Media | undefined>} Finishes, once the server has read it.
 */
export function beginMedia(file, signal) {
  // A video whose sound alone can be decoded loads with no width.
  const asVideo = load(video, file, signal).then((loads) =>
    loads && video.videoWidth ? { element: video } : undefined,
  );
  return async (recording) => {
    if (recording.frameCount > 1) return (await asVideo) ?? openAnimation(file, signal);
    return (await openStill(file, recording, signal)) ?? asVideo;
  };
}

/**
 * @param {File} file
 * @param {Recording} recording
 * @param {AbortSignal} signal
 */
async function openStill(file, recording, signal) {
  const frame = recording.frameAt(0);
  if (!frame || !(await load(still, await uprightWebp(file).catch(() => file), signal))) return undefined;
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
