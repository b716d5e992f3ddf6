// Follows a video element through a session, and through a new one whenever the server has lost it.

import { MienError, unreachable } from "./errors.js";
import { EventPairing } from "./events.js";
import { Pacer, STALL_MS } from "./pacer.js";
import { capture } from "./pictures.js";
import { persist, sleep } from "./retries.js";
import { Session } from "./session.js";
import { FlightWindow } from "./window.js";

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
  /** Aborts as soon as no more frames are to be taken. */
  #taking = new AbortController();
  /**
   * For each frame in flight, when it has been reported.
   * @type {Promise<void>[]}
   */
  #flying = [];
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
    this.#taking.abort();
    this.#running.abort();
    this.#endSession();
  }

  /** Takes no more frames, and stops once those in flight have been heard, or the server fails to answer. */
  async drain() {
    this.#taking.abort();
    await new Promise((resolve) => {
      this.on("trouble", resolve);
      Promise.all(this.#flying).then(resolve);
    });
    this.stop();
  }

  /** @param {Pacer} pacer */
  async #run(pacer) {
    let ticket = this.#recall();
    for (;;) {
      let session;
      try {
        session = await (ticket ? this.#client.resume(ticket, this.#call) : this.#begin());
        this.session = session;
        this.#taking.signal.throwIfAborted();
        this.#emit("session", session);
        await this.#follow(session, pacer);
      } catch (error) {
        if (!(error instanceof MienError)) throw error;
        // A token runs out in time, but a refusal of what has only just been given will not pass.
        const isOver = error.endsSession || (error.code === "unauthorized" && Boolean(ticket ?? session));
        if (!isOver && error.code !== "out_of_order") throw error;
        // Out of order means that another writer has moved the session on, so it is joined again.
        ticket = isOver ? undefined : this.session?.ticket;
        this.#endSession();
        if (this.session) this.#emit("trouble", error);
        await sleep(BETWEEN_SESSIONS_MS, this.#taking.signal);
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
    const fps = session.options.fps ?? USUAL_FPS;
    const [window, failed] = [new FlightWindow(fps), new AbortController()];
    const [taking, signal] = [this.#taking, this.#running].map((own) =>
      AbortSignal.any([own.signal, failed.signal]),
    );
    const options = { ...this.#call, signal, longestSide: this.#options.longestSide };
    /** @type {Promise<void>[]} */
    const flying = [];
    this.#flying = flying;

    const exchange = async () => {
      const [takenMs, isFirst] = [Math.round(performance.now()), flying.length === 0];
      const timestamp_ms = originMs === undefined ? undefined : takenMs - originMs;
      const outage = setTimeout(() => this.#events.endAll(), STALL_MS);
      const result = await session
        .frame(this.#video, { timestamp_ms, ...options })
        .finally(() => clearTimeout(outage));
      originMs ??= takenMs - Math.ceil(result.timestamp_ms);
      this.latencyMs = performance.now() - takenMs;
      window.note(takenMs, performance.now(), isFirst);
      signal.throwIfAborted();
      this.#emit("frame", result);
      this.#events.follow(result);
    };
    const onSilence = async (/** @type {MienError} */ cause) => {
      // A result that came afterwards would start everything again.
      await Promise.all(flying);
      if (signal.aborted) return;
      this.#events.endAll();
      this.#emit("trouble", cause);
    };
    for (;;) {
      while (flying.length >= window.size) await flying[0];
      await pacer.next(fps, onSilence, taking);
      const reported = exchange().catch((error) => failed.abort(error));
      flying.push(reported.then(() => void flying.shift()));
    }
  }

  #endSession() {
    this.session?.close();
    this.#events.endAll();
  }

  /** @param {Error} error */
  #fail(error) {
    if (this.#taking.signal.aborted) return;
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
