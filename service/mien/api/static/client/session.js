// A sequence of frames on the server. Each is numbered and resent until answered, so it counts once.

import { ignore } from "./connection.js";
import { persist } from "./errors.js";
import { asBody, encode } from "./pictures.js";
import { Stream } from "./stream.js";

/**
 * @import { Connection } from "./connection.js"
 * @import { Call } from "./errors.js"
 * @import { BaselineResult, FrameResult, OptionsInForce, SessionSummary } from "./index.js"
 * @import { Picture } from "./pictures.js"
 */

/**
 * All that is needed to join a session. It has a token only if the server has keys.
 * @typedef {{ id: string, token?: string | null }} Ticket
 */

/** @param {string} id */
export const sessionPath = (id) => `v1/sessions/${encodeURIComponent(id)}`;

export class Session {
  #connection;
  #path;
  #stream;
  #nextSeq;
  /** @type {Promise<unknown>} */
  #turn = Promise.resolve();

  /**
   * Sessions come from `Client.session` and `Client.resume`.
   * @param {Connection} connection
   * @param {Ticket & { options: OptionsInForce, lastSeq: number | null }} state
   */
  constructor(connection, { id, token, options, lastSeq }) {
    this.id = id;
    this.token = token;
    this.options = options;
    this.#connection = connection;
    this.#path = sessionPath(id);
    this.#nextSeq = (lastSeq ?? -1) + 1;
    // Node has WebSocket only from version 22, and a key need not be fit to be a subprotocol.
    if (globalThis.WebSocket && (token || !connection.secret))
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
   * @param {{ timestamp_ms?: number } & Call} [options]
   * @returns {Promise<FrameResult>}
   */
  async frame(picture, { timestamp_ms, signal, onTrouble, patienceMs = this.#connection.patienceMs } = {}) {
    const image = encode(picture);
    const result = this.#turn.then(() => {
      // Spent even if this call fails: the frame may be in, and its number must not pass for the next.
      const stamp = { seq: this.#nextSeq++, timestamp_ms };
      const attempt = () =>
        this.#stream?.exchange(stamp, image, signal) ??
        this.#connection.attempt("POST", `${this.#path}/frames`, {
          query: stamp,
          body: asBody(image),
          signal,
        });
      return persist(attempt, { signal, onTrouble, patienceMs });
    });
    this.#turn = result.catch(ignore);
    return result;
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
