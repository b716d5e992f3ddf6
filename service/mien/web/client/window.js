// How many of a camera's frames may be in flight: enough to fill the round trip, and none to wait in a queue.

import { MAX_IN_FLIGHT } from "./links.js";

/** An answer may take this much longer than the quickest before its frame is taken to have queued. */
const LEEWAY_MS = 50;
/** After a queue has been found, one more frame is not tried for this long. */
const REST_MS = 3000;

export class FlightWindow {
  size = 1;
  #intervalMs;
  #quickestMs = Infinity;
  /** Answers in a row that were in time. */
  #timely = 0;
  /**
   * The delays of those in a row that were not.
   * @type {number[]}
   */
  #late = [];
  #growsAtMs = 0;

  /** @param {number} fps */
  constructor(fps) {
    this.#intervalMs = 1000 / fps;
  }

  /**
   * @param {number} takenMs
   * @param {number} answeredMs
   * @param {boolean} wasFirst No other frame was ahead of it, so its delay is that of the way as it is now.
   */
  note(takenMs, answeredMs, wasFirst) {
    const delayMs = answeredMs - takenMs;
    this.#quickestMs = wasFirst ? delayMs : Math.min(this.#quickestMs, delayMs);
    const dueMs = this.#quickestMs + LEEWAY_MS;
    if (delayMs <= dueMs) {
      this.#late = [];
      if (++this.#timely >= this.size && answeredMs >= this.#growsAtMs) this.#resize(this.size + 1);
    } else {
      this.#timely = 0;
      // A hiccup or a resend delays the frames that are in flight, but only a queue delays the next ones too.
      if (this.#late.push(delayMs) >= 2 * this.size) {
        this.#resize(Math.floor((this.size * this.#quickestMs) / Math.min(...this.#late)));
        this.#growsAtMs = answeredMs + REST_MS;
      }
    }
    this.size = Math.min(this.size, Math.ceil(dueMs / this.#intervalMs), MAX_IN_FLIGHT);
  }

  /** @param {number} size */
  #resize(size) {
    [this.size, this.#timely, this.#late] = [Math.max(size, 1), 0, []];
  }
}
