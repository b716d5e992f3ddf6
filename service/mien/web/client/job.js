// A video that the server analyses in its own time.

import { MienError } from "./errors.js";
import { sleep } from "./retries.js";

/**
 * @import { Connection } from "./connection.js"
 * @import { FrameResult, JobInfo, VideoSummary } from "./index.js"
 * @import { Call } from "./retries.js"
 * @typedef {Call & { onProgress?: (info: JobInfo) => void }} Waiting
 */

const FIRST_LOOK_MS = 50;
const LONGEST_LOOK_MS = 500;
/** A job's failure comes in a good answer, so it has no status of its own. This one is not tried again. */
const UNPROCESSABLE = 422;

export class Job {
  #connection;
  #path;

  /**
   * Jobs come from `Client.submitJob` and `Client.job`.
   * @param {Connection} connection
   * @param {string} id
   */
  constructor(connection, id) {
    this.id = id;
    this.#connection = connection;
    this.#path = `v1/jobs/${encodeURIComponent(id)}`;
  }

  /**
   * @param {Call} [call]
   * @returns {Promise<JobInfo>}
   */
  info(call) {
    return this.#connection.request("GET", this.#path, call);
  }

  /**
   * Until it is done. If it fails, its error is thrown.
   * @param {Waiting} [waiting]
   * @returns {Promise<VideoSummary>}
   */
  async wait(waiting = {}) {
    let summary;
    for await (const info of this.#untilEnded(waiting)) summary = info.summary;
    return /** @type {VideoSummary} */ (summary);
  }

  /**
   * Each frame's, as the server has them ready. If the job fails, its error follows the last.
   * @param {Waiting} [waiting]
   * @returns {AsyncGenerator<FrameResult>}
   */
  async *results({ onProgress, ...call } = {}) {
    let given = 0;
    for await (const { frame_count } of this.#untilEnded({ onProgress, ...call })) {
      if (frame_count <= given) continue;
      for await (const result of this.#connection.results(this.#path, given, call)) {
        given += 1;
        yield result;
      }
    }
  }

  /**
   * The results so far as the frame table, in CSV.
   * @param {Call} [call]
   */
  table(call) {
    return this.#connection.table(this.#path, call);
  }

  /**
   * Cancels it, and erases its upload and its results.
   * @param {Call} [call]
   * @returns {Promise<void>}
   */
  delete(call) {
    return this.#connection.request("DELETE", this.#path, call);
  }

  /** @param {Waiting} waiting */
  async *#untilEnded({ onProgress, ...call }) {
    for (let pauseMs = FIRST_LOOK_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_LOOK_MS)) {
      const info = await this.info(call);
      onProgress?.(info);
      yield info;
      if (info.error) throw new MienError({ status: UNPROCESSABLE, ...info.error });
      if (info.status === "done") return;
      await sleep(pauseMs, call.signal);
    }
  }
}
