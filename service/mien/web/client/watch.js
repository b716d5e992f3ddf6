// Follows a video element through a session, and through a new one whenever the server has lost it.

import { MienError, unreachable } from "./errors.js";
import { EventPairing } from "./events.js";
import { Pacer, STALL_MS } from "./pacer.js";
import { capture } from "./pictures.js";
import { persist, sleep } from "./retries.js";
import { Session } from "./session.js";

/**
 * @import { Client } from "./client.js"
 * @import { Box, FaceEvent, FrameResult, SessionOptions, Ticket } from "./index.js"
 */

/**
 * @typedef {object} WatchChoices
 * @property {() => Promise<Ticket | Session>} [newSession] Gets each session, as from your own back end.
 * @property {string} [remember] Under this name, the session is resumed after the page is reloaded.
 * @property {number} [longestSide] Frames are scaled down to this many pixels; 640 unless given.
 * @property {AbortSignal} [signal] Stops it, as `stop()` does.
 * @typedef {SessionOptions & WatchChoices} WatchOptions
 */

/**
 * What each listener is given.
 * @typedef {{ [Type in FaceEvent["type"]]: FaceEvent } & {
 *   frame: FrameResult,
 *   session: Session,
 *   trouble: MienError,
 *   error: Error,
 * }} WatchEvents
 */

const USUAL_FPS = 30;
/** So that a server which loses every session is not asked for new ones without a break. */
const BETWEEN_SESSIONS_MS = 500;

export class Watch {
  /**
   * The session that frames go to, once there is one.
   * @type {Session | undefined}
   */
  session;
  /** The time from taking the latest frame to its result. */
  latencyMs = 0;
  #client;
  #video;
  #options;
  #listeners = new EventTarget();
  #hearsErrors = false;
  #running = new AbortController();
  #events = new EventPairing((event) => this.#emit(event.type, event), this.#running.signal);
  /** @type {CustomEvent[]} */
  #queue = [];
  #call = {
    signal: this.#running.signal,
    patienceMs: Infinity,
    onTrouble: (/** @type {MienError} */ error) => this.#emit("trouble", error),
  };

  /**
   * Watches come from `Client.watch`.
   * @param {Client} client
   * @param {HTMLVideoElement} video
   * @param {WatchOptions} [options]
   */
  constructor(client, video, { newSession, remember, longestSide = 640, signal, ...options } = {}) {
    this.#client = client;
    this.#video = video;
    // A page that comes back with other options must not get the session that had the old ones.
    const memory = remember && JSON.stringify(["mien", remember, client.url, options]);
    this.#options = { newSession, longestSide, session: options, memory };
    signal?.throwIfAborted();
    signal?.addEventListener("abort", () => this.stop(), { signal: this.#running.signal });
    addEventListener("pagehide", () => this.#leave(), { signal: this.#running.signal });
    this.#run(new Pacer(video, this.#running.signal)).catch((error) => this.#fail(error));
  }

  /**
   * @template {keyof WatchEvents} Type
   * @param {Type} type
   * @param {(value: WatchEvents[Type]) => void} listener
   * @returns {() => void} Removes the listener.
   */
  on(type, listener) {
    this.#hearsErrors ||= type === "error";
    const hear = (/** @type {Event} */ event) => listener(/** @type {CustomEvent} */ (event).detail);
    this.#listeners.addEventListener(type, hear);
    return () => this.#listeners.removeEventListener(type, hear);
  }

  /**
   * The video's picture at the size of the frames, to give as a baseline or to teach a gesture with.
   * @param {{ box: Box }} [face] From a recent result. All else is painted out.
   */
  capture(face) {
    return capture(this.#video, { longestSide: this.#options.longestSide, face: face?.box });
  }

  /** Ends whatever is under way with its event. The session and the camera are left to the caller. */
  stop() {
    if (this.#running.signal.aborted) return;
    this.#running.abort();
    this.#endSession();
  }

  /** @param {Pacer} pacer */
  async #run(pacer) {
    let ticket = this.#recall();
    for (;;) {
      try {
        this.session = await (ticket ? this.#client.resume(ticket, this.#call) : this.#begin());
        this.#running.signal.throwIfAborted();
        this.#emit("session", this.session);
        await this.#follow(this.session, pacer);
      } catch (error) {
        if (!(error instanceof MienError && (error.endsSession || error.code === "out_of_order")))
          throw error;
        // Out of order means that another writer has moved the session on, so it is joined again.
        ticket = error.endsSession ? undefined : this.session?.ticket;
        this.#endSession();
        if (this.session) this.#emit("trouble", error);
        await sleep(BETWEEN_SESSIONS_MS, this.#running.signal);
      }
    }
  }

  async #begin() {
    const { newSession, session: options } = this.#options;
    if (!newSession) return this.#client.session(options, this.#call);
    const ask = async () => {
      try {
        return await newSession();
      } catch (error) {
        // A back end has outages of its own.
        throw error instanceof MienError ? error : unreachable(`No new session could be had: ${error}`);
      }
    };
    const given = await persist(ask, this.#call);
    return given instanceof Session ? given : this.#client.resume(given, this.#call);
  }

  /**
   * @param {Session} session
   * @param {Pacer} pacer
   */
  async #follow(session, pacer) {
    // The first frame has no timestamp, so the server says where its clock stands, also after a reload.
    /** @type {number | undefined} */
    let originMs;
    const { longestSide } = this.#options;
    const onSilence = (/** @type {MienError} */ cause) => {
      this.#events.endAll();
      this.#emit("trouble", cause);
    };
    for (;;) {
      await pacer.next(session.options.fps ?? USUAL_FPS, onSilence);
      const takenMs = Math.round(performance.now());
      const timestamp_ms = originMs === undefined ? undefined : takenMs - originMs;
      const outage = setTimeout(() => this.#events.endAll(), STALL_MS);
      const result = await session
        .frame(this.#video, { timestamp_ms, longestSide, ...this.#call })
        .finally(() => clearTimeout(outage));
      originMs ??= takenMs - Math.ceil(result.timestamp_ms);
      this.latencyMs = performance.now() - takenMs;
      this.#report(result);
    }
  }

  /** @param {FrameResult} result */
  #report(result) {
    this.#running.signal.throwIfAborted();
    this.#emit("frame", result);
    this.#events.follow(result);
  }

  #endSession() {
    this.session?.close();
    this.#events.endAll();
  }

  /** @param {Error} error */
  #fail(error) {
    if (this.#running.signal.aborted) return;
    this.stop();
    if (this.#hearsErrors) this.#emit("error", error);
    else reportError(error);
  }

  /**
   * In turn: if one listener stops the watch, the others must still hear a start before its end.
   * @template {keyof WatchEvents} Type
   * @param {Type} type
   * @param {WatchEvents[Type]} detail
   */
  #emit(type, detail) {
    if (this.#queue.push(new CustomEvent(type, { detail })) > 1) return;
    for (const event of this.#queue) this.#listeners.dispatchEvent(event);
    this.#queue = [];
  }

  /** Stored only while the page is away: a duplicated tab copies the storage, and must not share the session. */
  #leave() {
    const { memory } = this.#options;
    if (memory && this.session) sessionStorage.setItem(memory, JSON.stringify(this.session.ticket));
    this.#events.endAll();
  }

  /** @returns {Ticket | undefined} */
  #recall() {
    const { memory } = this.#options;
    if (!memory) return undefined;
    const stored = sessionStorage.getItem(memory);
    sessionStorage.removeItem(memory);
    return stored ? JSON.parse(stored) : undefined;
  }
}
