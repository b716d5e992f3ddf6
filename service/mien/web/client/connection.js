// HTTP requests to one server. None waits for ever on a server that has hung.

import { connectionLost, MienError, serverSilent } from "./errors.js";
import { persist, sleep } from "./retries.js";

/**
 * @import { Call } from "./retries.js"
 * @import { Encoded } from "./pictures.js"
 */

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
  request(method, path, { patienceMs, ...request } = {}) {
    // Silence from the start is more likely a wrong address than a restart.
    const onTrouble = (/** @type {MienError} */ error) => {
      if (patienceMs === undefined && !this.#hasAnswered) throw error;
      request.onTrouble?.(error);
    };
    const call = { signal: request.signal, patienceMs: patienceMs ?? this.patienceMs, onTrouble };
    return persist(() => this.attempt(method, path, request), call);
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {RequestParts & Call} request
   * @returns {Promise<any>}
   */
  async attempt(method, path, { query, body, accept, isSlow, read = readJson, signal }) {
    const headers = new Headers();
    if (this.secret) headers.set("Authorization", `Bearer ${this.secret}`);
    if (accept) headers.set("Accept", accept);
    if (typeof body === "string") headers.set("Content-Type", "application/json");
    const address = new URL(`${path}${queryString(query)}`, this.base);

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
      // A session can then be deleted as its page closes.
      const keepalive = method === "DELETE";
      const response = await fetch(address, {
        method,
        headers,
        body,
        keepalive,
        signal: flight.signal,
      }).catch(throwLost);
      this.#hasAnswered = true;
      if (!response.ok) throw await refusalIn(response);
      return await read(response);
    } catch (error) {
      throw flight.signal.aborted ? flight.signal.reason : error;
    } finally {
      signal?.removeEventListener("abort", abandon);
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
 * The values of an NDJSON response.
 * @param {Response} response
 * @returns {AsyncGenerator<any>}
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
    yield* lines.map((line) => JSON.parse(line));
  }
}

export function ignore() {}

/** @returns {never} */
function throwLost() {
  throw connectionLost();
}

/** @param {Response} response */
async function readJson(response) {
  const text = await response.text().catch(throwLost);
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
