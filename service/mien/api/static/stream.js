// Sends a session's frames over a WebSocket, and carries on in the same session when the connection fails.

import { Problem, lostConnection } from "./api.js";

// Enough to fill a slow link, and too few for lag to build up.
const MAX_IN_FLIGHT = 3;
const SILENCE_MS = 8000;
const RETRY_MS = 1000;

/** Jittered, so that a worker's pages do not all come back at once. */
export async function waitToRetry(signal) {
  await new Promise((resolve) => setTimeout(resolve, RETRY_MS * (0.5 + Math.random() / 2)));
  signal.throwIfAborted();
}

export class FrameStream {
  #session;
  #socket = null;
  #beganMs = performance.now();
  #sentSeq = -1;
  #answeredSeq = -1;
  #waitingSinceMs = 0;

  constructor(session) {
    this.#session = session;
  }

  get #nowMs() {
    return Math.round(performance.now() - this.#beganMs);
  }

  /** Calls `capture` for a data URL only if there is room to send it. */
  offer(capture) {
    const inFlight = this.#sentSeq - this.#answeredSeq;
    if (this.#socket?.readyState !== WebSocket.OPEN || inFlight >= MAX_IN_FLIGHT) return;
    if (inFlight === 0) this.#waitingSinceMs = this.#nowMs;
    this.#socket.send(JSON.stringify({ seq: ++this.#sentSeq, timestamp_ms: this.#nowMs, image: capture() }));
  }

  /** Returns the problem that ended the session. `onResult` also gets the time from capture to answer. */
  async run({ onResult, onTrouble, signal }) {
    for (;;) {
      const problem = await this.#connect(onResult, signal);
      signal.throwIfAborted();
      if (problem.status === 404 || problem.status === 409) return problem;
      if (!problem.isPassing) throw problem;
      onTrouble(problem);
      await waitToRetry(signal);
    }
  }

  #connect(onResult, signal) {
    const address = new URL(`v1/sessions/${this.#session.id}/stream?mode=latest`, document.baseURI);
    address.protocol = address.protocol.replace("http", "ws");
    const socket = (this.#socket = new WebSocket(address, this.#session.token ?? []));
    // Frames that were under way are stale by now, and `seq` may skip.
    this.#answeredSeq = this.#sentSeq;
    this.#waitingSinceMs = this.#nowMs;
    return new Promise((resolve) => {
      const end = (problem) => {
        clearInterval(watchdog);
        signal.removeEventListener("abort", end);
        socket.onmessage = socket.onclose = null;
        socket.close();
        resolve(problem);
      };
      const watchdog = setInterval(() => this.#isStalled() && end(lostConnection()), 1000);
      signal.addEventListener("abort", end);
      socket.onclose = () => end(lostConnection());
      socket.onmessage = ({ data }) => {
        const reply = JSON.parse(data);
        if (reply.error) return end(new Problem(reply.error));
        this.#answeredSeq = reply.seq;
        this.#waitingSinceMs = this.#nowMs;
        onResult(reply, this.#nowMs - reply.timestamp_ms);
      };
    });
  }

  /** A dead network closes nothing; it only goes quiet. */
  #isStalled() {
    const isWaiting = this.#socket.readyState === WebSocket.CONNECTING || this.#sentSeq > this.#answeredSeq;
    return isWaiting && this.#nowMs - this.#waitingSinceMs > SILENCE_MS;
  }
}
