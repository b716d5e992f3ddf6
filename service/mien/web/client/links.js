// The two ways in which frames reach a session. Each frame gets one reply, in the order of the frames.

import { connectionLost, serverSilent } from "./errors.js";
import { asBody } from "./pictures.js";
import { until } from "./retries.js";

/**
 * @import { Connection } from "./connection.js"
 * @import { FrameResult, Problem } from "./index.js"
 * @import { Payload } from "./pictures.js"
 * @typedef {Payload & { seq: number, timestamp_ms?: number, ack?: number, after?: number }} Frame
 * @typedef {FrameResult | { error: Problem }} Reply
 * @typedef {SocketLink | HttpLink} Link
 */

/** The server can repeat the results of so many frames. */
export const MAX_IN_FLIGHT = 32;
/** Browsers cannot set a socket's headers, so a secret goes as a subprotocol, if it has only these letters. */
const SUBPROTOCOL = /^[\w!#$%&'*+.^`|~-]+$/;

/**
 * @param {Connection} connection
 * @param {string} path The session's.
 * @param {string | null} [token]
 * @returns {Link}
 */
export function linkTo(connection, path, token) {
  const secrets = [connection.secret ?? [], token ?? []].flat();
  const protocols = secrets.filter((secret) => SUBPROTOCOL.test(secret)).slice(0, 1);
  if (secrets.length && !protocols.length) return new HttpLink(connection, `${path}/frames`);
  return new SocketLink(new URL(`${path}/stream`, connection.base), protocols);
}

/**
 * Bytes follow their label, which is one line of JSON.
 * @param {Frame} frame
 */
function asMessage({ image, ...label }) {
  if (typeof image === "string") return JSON.stringify({ ...label, image });
  const line = new TextEncoder().encode(`${JSON.stringify(label)}\n`);
  if (image instanceof Blob) return new Blob([line, image]);
  // A Blob would do here too, but a browser takes longer to send one.
  const message = new Uint8Array(line.length + image.length);
  message.set(line);
  message.set(image, line.length);
  return message;
}

class SocketLink {
  mostInFlight = MAX_IN_FLIGHT;
  #address;
  #protocols;
  /** @type {WebSocket | undefined} */
  #socket;
  /** @type {string[]} */
  #replies = [];
  #isLost = false;
  #wake = () => {};

  /**
   * @param {URL} address
   * @param {string[]} protocols
   */
  constructor(address, protocols) {
    this.#address = address.href.replace(/^http/, "ws");
    this.#protocols = protocols;
  }

  /** Or is opening, or has closed with replies still to be read. */
  get isOpen() {
    return Boolean(this.#socket) && (!this.#isLost || this.#replies.length > 0);
  }

  open() {
    const socket = new WebSocket(this.#address, this.#protocols);
    [this.#socket, this.#replies, this.#isLost] = [socket, [], false];
    socket.onmessage = ({ data }) => {
      this.#replies.push(data);
      this.#wake();
    };
    socket.onclose = socket.onerror = () => this.#lose();
  }

  /** @param {Frame} frame */
  send(frame) {
    const socket = this.#socket;
    const send = () => socket?.send(asMessage(frame));
    if (socket?.readyState === WebSocket.OPEN) send();
    else socket?.addEventListener("open", send, { once: true });
  }

  /**
   * @param {number} dueMs
   * @param {AbortSignal} [signal]
   * @returns {Promise<Reply>}
   */
  reply(dueMs, signal) {
    return until(signal, (resolve, reject) => {
      const look = () => {
        const reply = this.#replies.shift();
        if (reply === undefined && !this.#isLost) return;
        this.#wake = () => {};
        if (reply === undefined) reject(connectionLost());
        else resolve(JSON.parse(reply));
      };
      this.#wake = look;
      look();
      const timer = setTimeout(() => reject(serverSilent()), dueMs);
      return () => {
        clearTimeout(timer);
        this.#wake = () => {};
      };
    });
  }

  close() {
    if (!this.#socket) return;
    Object.assign(this.#socket, { onmessage: null, onclose: null, onerror: null }).close();
    [this.#socket, this.#replies] = [undefined, []];
    this.#lose();
  }

  #lose() {
    this.#isLost = true;
    this.#wake();
  }
}

/** Requests could overtake one another, so they go one at a time. */
class HttpLink {
  mostInFlight = 1;
  isOpen = true;
  #connection;
  #path;
  /** @type {Frame | undefined} */
  #frame;

  /**
   * @param {Connection} connection
   * @param {string} path
   */
  constructor(connection, path) {
    this.#connection = connection;
    this.#path = path;
  }

  open() {}

  /** @param {Frame} frame */
  send(frame) {
    this.#frame = frame;
  }

  /**
   * @param {number} _dueMs A request knows its own.
   * @param {AbortSignal} [signal]
   * @returns {Promise<Reply>}
   */
  reply(_dueMs, signal) {
    const { image, regions, ...stamp } = /** @type {Frame} */ (this.#frame);
    const query = { ...stamp, regions: regions && JSON.stringify(regions) };
    return this.#connection.attempt("POST", this.#path, { query, body: asBody(image), signal });
  }

  close() {}
}
