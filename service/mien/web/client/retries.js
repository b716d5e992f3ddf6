// Waiting, and trying a call again when that may help.

import { MienError } from "./errors.js";

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 1500;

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
