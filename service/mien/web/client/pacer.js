// Decides when a video element's next frame is taken.

import { sleep, until } from "./errors.js";

/** Of an interval. A camera at the very rate that is asked for wavers, and must not lose frames by that. */
const EARLY = 0.25;

export class Pacer {
  #video;
  #signal;
  #dueMs = 0;
  #hasFresh;
  #wake = () => {};

  /**
   * @param {HTMLVideoElement} video
   * @param {AbortSignal} signal
   */
  constructor(video, signal) {
    this.#video = video;
    this.#signal = signal;
    this.#hasFresh = this.#hasPicture;
    const notice = () => {
      if (signal.aborted) return;
      video.requestVideoFrameCallback(notice);
      this.#hasFresh = true;
      this.#wake();
    };
    video.requestVideoFrameCallback(notice);
  }

  get #hasPicture() {
    return this.#video.readyState >= this.#video.HAVE_CURRENT_DATA && this.#video.videoWidth > 0;
  }

  /**
   * Waits until a frame is due and the video shows one that was not taken before.
   * @param {number} fps
   */
  async next(fps) {
    const intervalMs = 1000 / fps;
    const waitMs = this.#dueMs - EARLY * intervalMs - performance.now();
    if (waitMs > 0) await sleep(waitMs, this.#signal);
    while (!(this.#hasFresh && this.#hasPicture)) {
      await until(this.#signal, (resolve) => {
        this.#wake = () => resolve(null);
        return () => {};
      });
    }
    this.#hasFresh = false;
    this.#dueMs = Math.max(this.#dueMs, performance.now() - EARLY * intervalMs) + intervalMs;
  }
}
