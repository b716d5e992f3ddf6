// HTTP requests to one server. None waits for ever on a server that has hung.

import { connectionLost, MienError, serverSilent } from "./errors.js";
import { persist, sleep } from "./retries.js";

/**
 * @import { FrameResult } from "./index.js"
 * @import { Call } from "./retries.js"
 * @import { Encoded } from "./pictures.js"
 */

export const NDJSON = "application/x-ndjson";
const SILENCE_MS = 8000;
const SLOWEST_BYTES_PER_MS = 20;
const HEALTH_EVERY_MS = 2000;

/**
 * How long an answer may take. A dead network closes nothing; it only goes quiet.
 * @param {Encoded} [body]
 */
export function replyDueMs(body = "") {
  return SILENCE_MS + (body instanceof Blob ? body.size : body.length) / SLOWEST_BYTES_PER_MS;
}

/**
 * @typedef {object} RequestParts
 * @property {Record<string, unknown>} [query]
 * @property {Encoded | FormData} [body] Text is JSON.
 * @property {string} [accept]
 * @property {string} [idempotencyKey]
 * @property {boolean} [isSlow] It may take any time, as long as the server answers health checks.
 * @property {(response: Response) => Promise<unknown>} [read] Reads the answer, if that is not JSON.
 */

export class Connection {
  #hasAnswered;

  /**
   * @param {URL} base
   * @param {{ secret?: string, patienceMs: number, hasAnswered?: boolean }} options
   */
  constructor(base, { secret, patienceMs, hasAnswered = false }) {
    this.base = base;
    this.secret = secret;
    this.patienceMs = patienceMs;
    this.#hasAnswered = hasAnswered;
  }

  /**
   * The same server, with a session's token unless there is a key.
   * @param {string | null} [token]
   */
  withToken(token) {
    const secret = this.secret ?? token ?? undefined;
    return new Connection(this.base, { secret, patienceMs: this.patienceMs, hasAnswered: this.#hasAnswered });
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {RequestParts & Call} [request]
   * @returns {Promise<any>}
   */
  request(method, path, request = {}) {
    return this.#persist(() => this.attempt(method, path, request), request);
  }

  /**
   * The lines of an answer as they come. After a lost connection it asks again, with the query as it is then.
   * @param {string} path
   * @param {{ queryNow: () => Record<string, unknown>, accept: string } & Call} request
   * @returns {AsyncGenerator<string>}
   */
  async *lines(path, { queryNow, accept, ...call }) {
    /** @type {AsyncGenerator<string[], void> | undefined} */
    let answer;
    const read = async () => {
      answer ??= this.#linesOnce(path, { query: queryNow(), accept, signal: call.signal });
      return answer.next().catch((error) => {
        answer = undefined;
        throw error;
      });
    };
    try {
      for (;;) {
        const { done, value } = await this.#persist(read, call);
        if (done) return;
        yield* value;
      }
    } finally {
      await answer?.return();
    }
  }

  /**
   * What a session or a job has kept of its frames, without the first `after`.
   * @param {string} path
   * @param {number} after
   * @param {Call} call
   * @returns {AsyncGenerator<FrameResult>}
   */
  async *results(path, after, call) {
    const request = { queryNow: () => ({ after }), accept: NDJSON, ...call };
    for await (const line of this.lines(`${path}/frames`, request)) {
      after += 1;
      yield JSON.parse(line);
    }
  }

  /**
   * The same as CSV.
   * @param {string} path
   * @param {Call} [call]
   * @returns {Promise<string>}
   */
  table(path, call) {
    return this.request("GET", `${path}/frames`, {
      accept: "text/csv",
      isSlow: true,
      read: readText,
      ...call,
    });
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {RequestParts & Call} request
   * @returns {Promise<any>}
   */
  async attempt(method, path, { isSlow, read = readJson, signal, ...request }) {
    const { body } = request;
    signal?.throwIfAborted();
    const flight = new AbortController();
    const abandon = () => flight.abort(signal?.reason);
    signal?.addEventListener("abort", abandon);
    const silence =
      isSlow || body instanceof FormData
        ? this.#untilUnhealthy(flight.signal)
        : sleep(replyDueMs(body), flight.signal);
    silence.then(() => flight.abort(serverSilent()), ignore);
    try {
      return await read(await this.#fetch(method, path, request, flight.signal));
    } catch (error) {
      throw flight.signal.aborted ? flight.signal.reason : error;
    } finally {
      signal?.removeEventListener("abort", abandon);
      flight.abort();
    }
  }

  /**
   * @template T
   * @param {() => Promise<T>} attempt
   * @param {Call} call
   */
  #persist(attempt, { signal, patienceMs, onTrouble }) {
    // Silence from the start is more likely a wrong address than a restart.
    const tell = (/** @type {MienError} */ error) => {
      if (patienceMs === undefined && !this.#hasAnswered) throw error;
      onTrouble?.(error);
    };
    return persist(attempt, { signal, patienceMs: patienceMs ?? this.patienceMs, onTrouble: tell });
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {RequestParts} request
   * @param {AbortSignal} signal
   */
  async #fetch(method, path, { query, body, accept, idempotencyKey }, signal) {
    const headers = new Headers();
    if (this.secret) headers.set("Authorization", `Bearer ${this.secret}`);
    if (accept) headers.set("Accept", accept);
    if (idempotencyKey) headers.set("Idempotency-Key", idempotencyKey);
    if (typeof body === "string") headers.set("Content-Type", "application/json");
    const address = new URL(`${path}${queryString(query)}`, this.base);
    // A session can then be deleted as its page closes.
    const keepalive = method === "DELETE";
    const response = await fetch(address, { method, headers, body, keepalive, signal }).catch(throwLost);
    this.#hasAnswered = true;
    if (!response.ok) throw await refusalIn(response);
    return response;
  }

  /**
   * Silence counts only while a line is waited for, so the reader may take its time.
   * @param {string} path
   * @param {RequestParts & Call} request
   * @returns {AsyncGenerator<string[], void>}
   */
  async *#linesOnce(path, request) {
    const flight = new AbortController();
    const signal = AbortSignal.any([flight.signal, request.signal ?? []].flat());
    const watchSilence = () => setTimeout(() => flight.abort(serverSilent()), SILENCE_MS);
    let timer = watchSilence();
    try {
      for await (const lines of readLines(await this.#fetch("GET", path, request, signal))) {
        clearTimeout(timer);
        yield lines;
        timer = watchSilence();
      }
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      clearTimeout(timer);
      flight.abort();
    }
  }

  /** @param {AbortSignal} signal */
  async #untilUnhealthy(signal) {
    for (let isSilent = false; !isSilent;) {
      await sleep(HEALTH_EVERY_MS, signal);
      isSilent = await fetch(new URL("healthz", this.base), { signal: AbortSignal.timeout(SILENCE_MS) }).then(
        (response) => response.text().then(() => false),
        // A server that is shutting down takes no new connections, but still finishes its work.
        (error) => error.name === "TimeoutError",
      );
    }
  }
}

/**
 * A response's whole lines, as many at a time as have come.
 * @param {Response} response
 * @returns {AsyncGenerator<string[]>}
 */
export async function* readLines(response) {
  const reader = /** @type {ReadableStream} */ (response.body)
    .pipeThrough(new TextDecoderStream())
    .getReader();
  let unfinished = "";
  for (;;) {
    const { value, done } = await reader.read().catch(throwLost);
    if (done) return;
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop() ?? "";
    yield lines;
  }
}

export function ignore() {}

/** @returns {never} */
function throwLost() {
  throw connectionLost();
}

/** @param {Response} response */
const readText = (response) => response.text().catch(throwLost);

/** @param {Response} response */
async function readJson(response) {
  const text = await readText(response);
  return text ? JSON.parse(text) : undefined;
}

/** @param {Response} response */
async function refusalIn(response) {
  // A proxy's refusal need not be JSON.
  const { code = "http_error", detail } = (await response.json().catch(ignore)) ?? {};
  const { status } = response;
  return new MienError({ status, code, detail: detail ?? `The server answered ${status}.` });
}

/**
 * A list repeats its name.
 * @param {Record<string, unknown>} [query]
 */
function queryString(query = {}) {
  const pairs = Object.entries(query).flatMap(([name, given]) =>
    [given ?? []].flat().map((value) => [name, `${value}`]),
  );
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}
