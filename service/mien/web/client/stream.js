// A session's WebSocket: one frame out, its result back. It opens again by itself after a failure.

import { replyDueMs } from "./connection.js";
import { asksForWhole, connectionLost, MienError, serverSilent } from "./errors.js";
import { until } from "./retries.js";

/**
 * @import { FrameResult } from "./index.js"
 * @import { Payload } from "./pictures.js"
 * @typedef {Payload & { seq: number, timestamp_ms?: number }} Frame
 */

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

export class Stream {
  #address;
  #protocols;
  /** @type {WebSocket | undefined} */
  #socket;

  /**
   * @param {URL} address
   * @param {string | null} [token] Browsers cannot set a socket's headers, so it goes as a subprotocol.
   */
  constructor(address, token) {
    this.#address = address.href.replace(/^http/, "ws");
    this.#protocols = token ? [token] : [];
  }

  /**
   * @param {Frame} frame
   * @param {AbortSignal} [signal]
   * @returns {Promise<FrameResult>}
   */
  async exchange(frame, signal) {
    if (this.#socket?.readyState !== WebSocket.OPEN)
      this.#socket = new WebSocket(this.#address, this.#protocols);
    const socket = this.#socket;
    const send = () => socket.send(asMessage(frame));
    try {
      return await until(signal, (resolve, reject) => {
        socket.onmessage = ({ data }) => {
          const reply = JSON.parse(data);
          if (reply.error) reject(new MienError(reply.error));
          else resolve(reply);
        };
        socket.onclose = socket.onerror = () => reject(connectionLost());
        socket.onopen = send;
        if (socket.readyState === WebSocket.OPEN) send();
        const timer = setTimeout(() => reject(serverSilent()), replyDueMs(frame.image));
        return () => clearTimeout(timer);
      });
    } catch (error) {
      // A reply that came later on this socket would be taken for the next frame's.
      if (!asksForWhole(error)) socket.close();
      throw error;
    }
  }

  close() {
    this.#socket?.close();
  }
}
