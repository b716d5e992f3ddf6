// Plays a video with its results in step, or the results alone when the browser cannot decode it.

import * as dashboard from "./dashboard.js";
import { byId, setText } from "./dom.js";
import { clock } from "./format.js";
import { notify, showMedia } from "./stage.js";

const ARROW_STEPS_MS = { ArrowLeft: -1000, ArrowDown: -1000, ArrowRight: 1000, ArrowUp: 1000 };

const [button, position] = [byId("play"), byId("position")];

/** Stands in for a video element. */
class Stopwatch {
  #seconds = 0;
  #startedMs = null;

  get paused() {
    return this.#startedMs === null;
  }

  get currentTime() {
    return this.#seconds + (this.paused ? 0 : (performance.now() - this.#startedMs) / 1000);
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

export function playBack(recording, video, signal) {
  const { startMs, endMs } = recording;
  const within = (timeMs) => Math.min(Math.max(timeMs, startMs), endMs);
  let source = video ?? new Stopwatch();
  let shownMs = null;
  const isOver = () => source.ended || source.currentTime * 1000 >= endMs - 1;
  const seek = (timeMs) => (source.currentTime = within(timeMs) / 1000);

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
      seek(shownMs);
      showMedia(null);
      notify(
        "This browser cannot decode the rest of the video, so the results are shown without the picture.",
      );
    }
    if (isOver() && !source.paused) source.pause();
    setText(button, source.paused ? "Play" : "Pause");
    const timeMs = within(source.currentTime * 1000);
    if (timeMs !== shownMs) show((shownMs = timeMs), endMs);
  }

  Object.assign(position, { min: startMs, max: endMs });
  position.oninput = () => seek(position.valueAsNumber);
  position.onkeydown = (event) => {
    if (!(event.key in ARROW_STEPS_MS)) return;
    event.preventDefault();
    seek(source.currentTime * 1000 + ARROW_STEPS_MS[event.key]);
  };
  button.onclick = toggle;
  dashboard.allowSeeking(seek);
  signal.addEventListener("abort", () => dashboard.allowSeeking(null));
  seek(startMs);
  if (!matchMedia("(prefers-reduced-motion: reduce)").matches) toggle();
  tick();
}

function show(timeMs, endMs) {
  position.value = timeMs;
  position.ariaValueText = clock(timeMs, 0);
  setText(byId("clock"), `${clock(timeMs)} / ${clock(endMs)}`);
  dashboard.showAt(timeMs);
}
