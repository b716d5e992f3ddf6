// A sequence of frames on the server, and what the server keeps of it.

import { ignore } from "./connection.js";
import { MienError } from "./errors.js";
import { linkTo, MAX_IN_FLIGHT } from "./links.js";
import { asBody, encode } from "./pictures.js";
import { sleep, until } from "./retries.js";
import { FrameStream } from "./stream.js";

/**
 * @import { Connection } from "./connection.js"
 * @import { Call } from "./retries.js"
 * @import * as mien from "./index.js"
 * @import { Picture } from "./pictures.js"
 * @typedef {Picture | [Picture, number]} TimedPicture
 */

/**
 * All that is needed to join a session. It has a token only if the server has keys.
 * @typedef {{ id: string, token?: string | null }} Ticket
 */

/** Enough for 30 frames a second over a round trip of a quarter of a second. */
const USUAL_IN_FLIGHT = 8;
/** A worker that is stopping ends its streams of events, and would end a new one at once. */
const FOLLOW_AGAIN_MS = 250;

/** @param {string} id */
export const sessionPath = (id) => `v1/sessions/${encodeURIComponent(id)}`;

export class Session {
  #connection;
  #path;
  #stream;

  /**
   * Sessions come from `Client.session` and `Client.resume`.
   * @param {Connection} connection
   * @param {Ticket & { options: mien.OptionsInForce, lastSeq: number | null, regions: boolean }} state
   */
  constructor(connection, { id, token, options, lastSeq, regions }) {
    this.id = id;
    this.token = token;
    this.options = options;
    this.#connection = connection;
    this.#path = sessionPath(id);
    this.#stream = new FrameStream(linkTo(connection, this.#path, token), { lastSeq, regions });
  }

  /** @returns {Ticket} */
  get ticket() {
    return { id: this.id, token: this.token };
  }

  /**
   * It need not wait for earlier frames: they are taken and answered in the order of the calls. Without
   * `timestamp_ms`, the server times a frame by `fps` or as it arrives.
   * @param {Picture} picture
   * @param {{ timestamp_ms?: number, longestSide?: number } & Call} [options] Pixels shrink to `longestSide`.
   * @returns {Promise<mien.FrameResult>}
   */
  async frame(picture, options = {}) {
    return this.#stream.send(picture, { patienceMs: this.#connection.patienceMs, ...options });
  }

  /**
   * The results in order, while up to `inFlight` frames are on their way.
   * @param {Iterable<TimedPicture> | AsyncIterable<TimedPicture>} pictures Each alone, or with its `timestamp_ms`.
   * @param {{ inFlight?: number, longestSide?: number } & Call} [options]
   * @returns {AsyncGenerator<mien.FrameResult>}
   */
  async *frames(pictures, { inFlight = USUAL_IN_FLIGHT, ...options } = {}) {
    if (!(inFlight >= 1 && inFlight <= MAX_IN_FLIGHT))
      throw new RangeError(`inFlight: give a number from 1 to ${MAX_IN_FLIGHT}.`);
    const source = (async function* () {
      yield* pictures;
    })();
    const failed = new AbortController();
    const signal = AbortSignal.any([failed.signal, options.signal ?? []].flat());
    /** @type {Promise<mien.FrameResult>[]} */
    const flying = [];
    /** @type {Promise<void> | undefined} */
    let taking;
    let wantsMore = true;
    const take = async () => {
      try {
        const { done, value } = await source.next();
        wantsMore &&= !done;
        if (done || !wantsMore) return;
        const [picture, timestamp_ms] = Array.isArray(value) ? value : [value];
        const answer = this.frame(picture, { ...options, timestamp_ms, signal });
        answer.catch(() => (wantsMore = false));
        // A refused frame stops the later ones at once, however long the caller takes to ask for its result.
        Promise.resolve(flying.at(-1))
          .then(() => answer)
          .catch((error) => failed.abort(error));
        flying.push(answer);
      } catch (error) {
        // The source's failure comes after the results of what it gave.
        wantsMore = false;
        flying.push(Promise.reject(error));
      } finally {
        taking = undefined;
        flying.at(-1)?.catch(ignore);
      }
    };
    try {
      while (wantsMore || flying.length) {
        if (wantsMore && flying.length < inFlight) taking ??= take();
        // A camera that keeps us waiting must not hold back a result.
        const result = await until(options.signal, (resolve, reject) => {
          for (const next of [taking, flying[0]]) next?.then(resolve, reject);
          return ignore;
        });
        if (!result) continue;
        flying.shift();
        yield/** @type {mien.FrameResult} */ (result);
      }
    } catch (error) {
      failed.abort(error);
      throw error;
    } finally {
      wantsMore = false;
      source.return().catch(ignore);
      // What is on its way is waited for, so that a summary that follows is final.
      await Promise.allSettled(flying);
    }
  }

  /**
   * Gives a picture of exactly one face at rest, against which that face is then read.
   * @param {Picture} picture
   * @param {Call} [call]
   * @returns {Promise<mien.BaselineResult>}
   */
  async setBaseline(picture, call) {
    const body = asBody(encode(picture));
    return this.#connection.request("POST", `${this.#path}/baseline`, { body, isSlow: true, ...call });
  }

  /**
   * Forgets every baseline that was given, or only the one that this face has.
   * @param {number} [faceId]
   * @param {Call} [call]
   * @returns {Promise<void>}
   */
  forgetBaseline(faceId, call) {
    return this.#connection.request("DELETE", `${this.#path}/baseline`, {
      query: { face_id: faceId },
      ...call,
    });
  }

  /**
   * @param {Call} [call]
   * @returns {Promise<mien.SessionSummary>}
   */
  summary(call) {
    return this.#connection.request("GET", this.#path, call);
  }

  /**
   * After the frames that are on their way, ends every face and episode, and gives the events that say so.
   * @param {Call} [call]
   * @returns {Promise<mien.FaceEvent[]>}
   */
  async finish(call) {
    await this.#stream.answered;
    const { events } = await this.#connection.request("POST", `${this.#path}/finish`, call);
    this.#stream.note(events);
    return events;
  }

  /**
   * All that the server has kept, without the first `after`.
   * @param {{ after?: number } & Call} [options]
   * @returns {Promise<mien.FaceEvent[]>}
   */
  async events({ after = 0, ...call } = {}) {
    const events = [];
    for (;;) {
      const page = await this.#connection.request("GET", `${this.#path}/events`, {
        query: { after },
        ...call,
      });
      if (!page.events.length) return events;
      events.push(...page.events);
      after = page.next;
    }
  }

  /**
   * The same, and then each as it happens, until the session is deleted or expires.
   * @param {{ after?: number } & Call} [options]
   * @returns {AsyncGenerator<mien.FaceEvent>}
   */
  async *follow({ after = 0, ...call } = {}) {
    // EventSource would do this, but it cannot send a key or a token.
    const request = { queryNow: () => ({ after }), accept: "text/event-stream", ...call };
    for (let number = after; ; await sleep(FOLLOW_AGAIN_MS, call.signal)) {
      try {
        for await (const line of this.#connection.lines(`${this.#path}/events`, request)) {
          const [, field, value] = /^(\w+): (.*)/s.exec(line) ?? [];
          if (field === "id") number = Number(value);
          if (field !== "data") continue;
          const message = JSON.parse(value);
          if (message.code === "overloaded") break;
          if (message.code) throw new MienError(message);
          after = number;
          yield message;
        }
      } catch (error) {
        if (error instanceof MienError && error.code === "session_not_found") return;
        throw error;
      }
    }
  }

  /**
   * Of every frame of a session that has `record`, without the first `after`.
   * @param {{ after?: number } & Call} [options]
   */
  results({ after = 0, ...call } = {}) {
    return this.#connection.results(this.#path, after, call);
  }

  /**
   * The same as the frame table, in CSV.
   * @param {Call} [call]
   */
  table(call) {
    return this.#connection.table(this.#path, call);
  }

  /** Closes the stream. The session stays on the server until it expires or is deleted. */
  close() {
    this.#stream.close();
  }

  /**
   * @param {Call} [call]
   * @returns {Promise<void>}
   */
  delete(call) {
    this.close();
    return this.#connection.request("DELETE", this.#path, call);
  }
}
