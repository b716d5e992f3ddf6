// Plays a video with its results in step, or the results alone when the browser cannot decode it.

import * as dashboard from "./dashboard.js";
import { byId, setText } from "./dom.js";
import { clock } from "./format.js";
import { warn } from "./notices.js";
import { showMedia, video } from "./stage.js";

/**
 * @import { Media } from "./media.js"
 * @import { Recording } from "./recording.js"
 */

/** @type {Record<string, number>} */
const ARROW_STEPS_MS = { ArrowLeft: -1000, ArrowDown: -1000, ArrowRight: 1000, ArrowUp: 1000 };

const [button, position] = [byId("play"), byId("position", HTMLInputElement)];

/** Stands in for a video element. */
class Stopwatch {
  ended = false;
  error = null;
  #seconds = 0;
  /** @type {number | null} */
  #startedMs = null;

  get paused() {
    return this.#startedMs === null;
  }

  get currentTime() {
    return this.#seconds + (this.#startedMs === null ? 0 : (performance.now() - this.#startedMs) / 1000);
  }

  set currentTime(seconds) {
    this.#seconds = seconds;
    if (!this.paused) this.#startedMs = performance.now();
  }

  async play() {
    this.#startedMs = performance.now();
  }

  pause() {
    this.#seconds = this.currentTime;
    this.#startedMs = null;
  }
}

/**
 * @param {Recording} recording
 * @param {Media | undefined} media
 * @param {AbortSignal} signal
 */
export function playBack(recording, media, signal) {
  const { startMs, endMs } = recording;
  const within = (/** @type {number} */ timeMs) => Math.min(Math.max(timeMs, startMs), endMs);
  let source = media?.element === video ? video : new Stopwatch();
  let shownMs = Number.NaN;
  const isOver = () => source.ended || source.currentTime * 1000 >= endMs - 1;

  /** @param {number} timeMs */
  function seek(timeMs) {
    source.currentTime = within(timeMs) / 1000;
  }

  function toggle() {
    if (!source.paused) return source.pause();
    if (isOver()) seek(startMs);
    // If the browser refuses to start, the button still says Play.
    return source.play().catch(() => {});
  }

  function tick() {
    if (signal.aborted) return;
    requestAnimationFrame(tick);
    if (source.error) {
      source = new Stopwatch();
      seek(shownMs || startMs);
      showMedia();
      warn("This browser cannot decode the rest of the video, so the results are shown without the picture.");
    }
    if (isOver() && !source.paused) source.pause();
    setText(button, source.paused ? "Play" : "Pause");
    const timeMs = within(source.currentTime * 1000);
    if (timeMs === shownMs) return;
    shownMs = timeMs;
    media?.showFrame?.(recording.frameAt(timeMs)?.frame_index ?? 0);
    show(timeMs, endMs);
  }

  Object.assign(position, { min: startMs, max: endMs });
  position.oninput = () => seek(position.valueAsNumber);
  position.onkeydown = (event) => {
    if (!(event.key in ARROW_STEPS_MS)) return;
    event.preventDefault();
    seek(source.currentTime * 1000 + ARROW_STEPS_MS[event.key]);
  };
  button.onclick = toggle;
  dashboard.offer({ player: { seek, pause: () => source.pause() } }, signal);
  seek(startMs);
  if (!matchMedia("(prefers-reduced-motion: reduce)").matches) toggle();
  tick();
}

/**
 * @param {number} timeMs
 * @param {number} endMs
 */
function show(timeMs, endMs) {
  position.valueAsNumber = timeMs;
  position.ariaValueText = clock(timeMs, 0);
  setText(byId("clock"), `${clock(timeMs)} / ${clock(endMs)}`);
  dashboard.showAt(timeMs);
}
