// A sequence of frames on the server. Each is numbered and resent until answered, so it counts once.

import { ignore } from "./connection.js";
import { giveBack, snapshot } from "./drawing.js";
import { asksForWhole } from "./errors.js";
import { asBody, cutOut, encode, isFile } from "./pictures.js";
import { persist } from "./retries.js";
import { Stream } from "./stream.js";

/**
 * @import { Context } from "./drawing.js"
 * @import { Connection } from "./connection.js"
 * @import { Call } from "./retries.js"
 * @import { BaselineResult, FrameResult, OptionsInForce, Region, SessionSummary } from "./index.js"
 * @import { Picture } from "./pictures.js"
 * @import { Frame } from "./stream.js"
 */

/**
 * All that is needed to join a session. It has a token only if the server has keys.
 * @typedef {{ id: string, token?: string | null }} Ticket
 */

/** Frames that wait for their turn as pixels. Any more are compressed whole at once, to save memory. */
const HELD_AS_PIXELS = 8;

/** @param {string} id */
export const sessionPath = (id) => `v1/sessions/${encodeURIComponent(id)}`;

export class Session {
  #connection;
  #path;
  #stream;
  #nextSeq;
  #sendsRegions;
  /** @type {Region[]} */
  #nextRegions = [];
  #unanswered = 0;
  /** @type {Promise<unknown>} */
  #turn = Promise.resolve();

  /**
   * Sessions come from `Client.session` and `Client.resume`.
   * @param {Connection} connection
   * @param {Ticket & { options: OptionsInForce, lastSeq: number | null, regions: boolean }} state
   */
  constructor(connection, { id, token, options, lastSeq, regions }) {
    this.id = id;
    this.token = token;
    this.options = options;
    this.#connection = connection;
    this.#path = sessionPath(id);
    this.#nextSeq = (lastSeq ?? -1) + 1;
    this.#sendsRegions = regions;
    // A key need not be fit to be a subprotocol, so with a key alone frames go over HTTP.
    if (token || !connection.secret)
      this.#stream = new Stream(new URL(`${this.#path}/stream`, connection.base), token);
  }

  /** @returns {Ticket} */
  get ticket() {
    return { id: this.id, token: this.token };
  }

  /**
   * Frames go one at a time, in the order of the calls: the server can repeat only its latest result, so
   * that is what lets none be lost. Without `timestamp_ms`, it times a frame by `fps` or as it arrives.
   * @param {Picture} picture
   * @param {{ timestamp_ms?: number, longestSide?: number } & Call} [options] Pixels shrink to `longestSide`.
   * @returns {Promise<FrameResult>}
   */
  async frame(picture, { timestamp_ms, longestSide, ...call } = {}) {
    const taken = this.#take(picture, longestSide);
    this.#unanswered += 1;
    const result = this.#turn.then(() => {
      // Spent even if this call fails: the frame may be in, and its number must not pass for the next.
      const stamp = { seq: this.#nextSeq++, timestamp_ms };
      return taken.pixels
        ? this.#sendRegions(stamp, taken.pixels, call)
        : this.#send({ ...stamp, image: taken.image }, call);
    });
    this.#turn = result.catch(ignore).then(() => this.#unanswered--);
    return result;
  }

  /**
   * At the moment of the call, because a video moves on while its frame waits.
   * @param {Picture} picture
   * @param {number} [longestSide]
   */
  #take(picture, longestSide) {
    if (isFile(picture)) return { image: encode(picture) };
    const pixels = snapshot(picture, longestSide);
    if (this.#sendsRegions && this.#unanswered < HELD_AS_PIXELS) return { pixels };
    const { image } = cutOut(pixels, []);
    giveBack(pixels);
    return { image };
  }

  /**
   * @param {Pick<Frame, "seq" | "timestamp_ms">} stamp
   * @param {Context} pixels
   * @param {Call} call
   */
  async #sendRegions(stamp, pixels, call) {
    try {
      return await this.#send({ ...stamp, ...cutOut(pixels, this.#nextRegions) }, call);
    } catch (error) {
      if (!asksForWhole(error)) throw error;
      return await this.#send({ ...stamp, ...cutOut(pixels, []) }, call);
    } finally {
      giveBack(pixels);
    }
  }

  /**
   * @param {Frame} frame
   * @param {Call} call
   * @returns {Promise<FrameResult>}
   */
  async #send(frame, { signal, onTrouble, patienceMs = this.#connection.patienceMs }) {
    const attempt = () => this.#stream?.exchange(frame, signal) ?? this.#post(frame, signal);
    const { next_regions, ...result } = await persist(attempt, { signal, onTrouble, patienceMs });
    this.#nextRegions = next_regions ?? [];
    return result;
  }

  /**
   * @param {Frame} frame
   * @param {AbortSignal} [signal]
   * @returns {Promise<FrameResult>}
   */
  #post({ image, regions, ...stamp }, signal) {
    const query = { ...stamp, regions: regions && JSON.stringify(regions) };
    return this.#connection.attempt("POST", `${this.#path}/frames`, { query, body: asBody(image), signal });
  }

  /**
   * Gives a picture of exactly one face at rest, against which that face is then read.
   * @param {Picture} picture
   * @param {Call} [call]
   * @returns {Promise<BaselineResult>}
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
   * @returns {Promise<SessionSummary>}
   */
  summary(call) {
    return this.#connection.request("GET", this.#path, call);
  }

  /** Closes the stream. The session stays on the server until it expires or is deleted. */
  close() {
    this.#stream?.close();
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
