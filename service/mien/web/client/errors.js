// What can go wrong with a call, and trying again when that may help.

/** @import { Problem } from "./index.js" */

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 1500;

/** A refusal by the server; with `status` 0 and `code` "unreachable", the lack of any answer. */
export class MienError extends Error {
  /** @override */
  name = "MienError";

  /** @param {Pick<Problem, "status" | "code" | "detail">} problem */
  constructor({ status, code, detail }) {
    super(detail);
    this.status = status;
    this.code = code;
  }

  /** Whether the same call may succeed later. */
  get mayPass() {
    return [0, 408, 502, 503, 504].includes(this.status);
  }

  /** Whether only a new session can go on. */
  get endsSession() {
    return this.code === "session_not_found" || this.code === "model_changed";
  }
}

/**
 * Whether the server found a frame's regions too little to go on.
 * @param {unknown} error
 */
export const asksForWhole = (error) => error instanceof MienError && error.code === "whole_frame_needed";

/** @param {string} detail */
export const unreachable = (detail) => new MienError({ status: 0, code: "unreachable", detail });
export const connectionLost = () => unreachable("The connection to the server failed.");
export const serverSilent = () => unreachable("The server is not answering.");

/**
 * @typedef {object} Call
 * @property {AbortSignal} [signal] Abandons the call.
 * @property {number} [patienceMs] How long to keep trying through a lost connection or a busy server.
 * @property {(error: MienError) => void} [onTrouble] Is told of each failure that will be tried again.
 */

/**
 * Repeats `attempt` through faults that pass, waiting longer each time.
 * @template T
 * @param {() => Promise<T>} attempt
 * @param {Call} call
 */
export async function persist(attempt, { signal, patienceMs = 0, onTrouble }) {
  let deadlineMs;
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    signal?.throwIfAborted();
    try {
      return await attempt();
    } catch (error) {
      signal?.throwIfAborted();
      deadlineMs ??= performance.now() + patienceMs;
      if (!(error instanceof MienError && error.mayPass) || performance.now() + pauseMs > deadlineMs)
        throw error;
      onTrouble?.(error);
    }
    // Jittered, so that a worker's clients do not all come back at once.
    await sleep((pauseMs * (1 + Math.random())) / 2, signal);
  }
}

/**
 * @param {number} ms
 * @param {AbortSignal} [signal]
 */
export function sleep(ms, signal) {
  return until(signal, (resolve) => {
    const timer = setTimeout(resolve, ms);
    return () => clearTimeout(timer);
  });
}

/**
 * A promise that `signal` can break off. `begin` returns what to undo, however it ends.
 * @template [T=unknown]
 * @param {AbortSignal | undefined} signal
 * @param {(resolve: (value: T) => void, reject: (reason: unknown) => void) => () => void} begin
 * @returns {Promise<T>}
 */
export function until(signal, begin) {
  let [undo, abort] = [() => {}, () => {}];
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    abort = () => reject(signal?.reason);
    signal?.addEventListener("abort", abort);
    undo = begin(resolve, reject);
  }).finally(() => {
    signal?.removeEventListener("abort", abort);
    undo();
  });
}
