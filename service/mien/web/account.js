// Keeps a camera's recording up with the server's summary of its session. The page works out none of its own.

import { ignore } from "./client/connection.js";
import { sleep } from "./client/retries.js";
import { redraw } from "./dashboard.js";

/**
 * @import { FrameResult, Session, Watch } from "./client/index.js"
 * @import { Recording } from "./recording.js"
 */

/** A summary grows with its session, so the page rests this many times as long as the last one took to come. */
const REST_FACTOR = 4;
const AFTER_FAILURE_MS = 1000;
/** Saving waits no longer for a server that may have hung. */
const SAVE_WITHIN_MS = 2000;

export class Account {
  #recording;
  #session;
  #isStale = false;
  #isAsking = false;

  /**
   * @param {Recording} recording
   * @param {Session} session
   */
  constructor(recording, session) {
    this.#recording = recording;
    this.#session = session;
    recording.catchUp = () => this.#ask(AbortSignal.timeout(SAVE_WITHIN_MS)).catch(ignore);
  }

  /**
   * A summary is asked for only when the panel of episodes has news to show.
   * @param {FrameResult} frame
   */
  add(frame) {
    this.#recording.add(frame);
    this.#isStale ||= frame.events.some(({ type }) => !type.startsWith("gesture"));
    if (this.#isStale && !this.#isAsking) this.#refresh();
  }

  /**
   * With the results of the frames in flight, and then the summary of the finished session.
   * @param {Watch} watch
   */
  finish(watch) {
    const finished = (async () => {
      await watch.drain();
      await this.#session.finish();
      this.#recording.finish(await this.#session.summary());
      redraw();
    })().catch(ignore);
    this.#recording.finish();
    this.#recording.catchUp = () => finished;
    return finished;
  }

  async #refresh() {
    this.#isAsking = true;
    while (this.#isStale && !this.#recording.isOver) {
      const begunMs = performance.now();
      this.#isStale = false;
      try {
        await this.#ask();
        await sleep(REST_FACTOR * (performance.now() - begunMs));
      } catch {
        this.#isStale = true;
        await sleep(AFTER_FAILURE_MS);
      }
    }
    this.#isAsking = false;
  }

  /** @param {AbortSignal} [signal] */
  async #ask(signal) {
    if (this.#recording.isOver) return;
    this.#recording.update(await this.#session.summary({ signal }));
    redraw();
  }
}
