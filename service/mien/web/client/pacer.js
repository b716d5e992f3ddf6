// Decides when a video element's next frame is taken, and says why when none comes.

import { MienError } from "./errors.js";
import { sleep, until } from "./retries.js";

/** Of an interval. A camera at the very rate that is asked for wavers, and must not lose frames by that. */
const EARLY = 0.25;
/** A camera in poor light or a busy network stalls for less. After this, nothing can be said to be under way. */
export const STALL_MS = 2000;
/** No one event tells of every way in which pictures stop, so a video that gives none is looked at this often. */
const LOOK_EVERY_MS = 250;
const SILENCES = {
  camera_ended: "The camera was disconnected or turned off.",
  tab_hidden: "The browser gives no pictures to a tab that is hidden.",
  no_pictures: "No new pictures are coming from the camera.",
};

export class Pacer {
  #video;
  #dueMs = 0;
  #hasFresh;
  #wake = () => {};

  /**
   * @param {HTMLVideoElement} video
   * @param {AbortSignal} signal
   */
  constructor(video, signal) {
    this.#video = video;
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

  /** @param {number} waitedMs */
  #causeOfSilence(waitedMs) {
    const source = this.#video.srcObject;
    const tracks = source instanceof MediaStream ? source.getVideoTracks() : [];
    if (tracks.length && tracks.every(({ readyState }) => readyState === "ended")) return "camera_ended";
    if (document.hidden) return "tab_hidden";
    return waitedMs >= STALL_MS ? "no_pictures" : undefined;
  }

  /**
   * Waits until a frame is due and the video shows one that was not taken before.
   * @param {number} fps
   * @param {(cause: MienError) => void} onSilence Is told once of each reason why none comes.
   * @param {AbortSignal} signal
   */
  async next(fps, onSilence, signal) {
    const intervalMs = 1000 / fps;
    const waitMs = this.#dueMs - EARLY * intervalMs - performance.now();
    if (waitMs > 0) await sleep(waitMs, signal);
    let told;
    for (let waitedMs = 0; !(this.#hasFresh && this.#hasPicture); waitedMs += LOOK_EVERY_MS) {
      const code = waitedMs ? this.#causeOfSilence(waitedMs) : undefined;
      if (code && code !== told) onSilence(new MienError({ status: 0, code, detail: SILENCES[code] }));
      told = code;
      await until(signal, (resolve) => {
        this.#wake = () => resolve(null);
        const timer = setTimeout(resolve, LOOK_EVERY_MS);
        return () => clearTimeout(timer);
      });
    }
    signal.throwIfAborted();
    this.#hasFresh = false;
    this.#dueMs = Math.max(this.#dueMs, performance.now() - EARLY * intervalMs) + intervalMs;
  }
}
