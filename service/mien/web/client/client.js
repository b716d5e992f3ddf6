// The way in: stills, videos, jobs, sessions and live video on one server.

import { Connection, NDJSON, readLines } from "./connection.js";
import { connectionLost, MienError } from "./errors.js";
import { Job } from "./job.js";
import { asBlob, asBody, asFile, asText, encode } from "./pictures.js";
import { Session, sessionPath } from "./session.js";
import { Watch } from "./watch.js";

/**
 * @import { Call } from "./retries.js"
 * @import * as mien from "./index.js"
 * @import { Bytes, Picture } from "./pictures.js"
 */

export class Client {
  #connection;
  #regions;

  /**
   * @param {string | URL} [url] The server, with its path prefix if it has one.
   * @param {object} [options]
   * @param {string} [options.apiKey] Never put one in a page that others open; hand that page a token.
   * @param {number} [options.patienceMs] How long a call keeps trying through an outage.
   * @param {boolean} [options.regions] False sends every frame whole, not just the parts that the server needs.
   */
  constructor(url = "http://127.0.0.1:8000", { apiKey, patienceMs = 30_000, regions = true } = {}) {
    /** @readonly */
    this.url = new URL(`${url}`.replace(/\/*$/, "/"), globalThis.location?.href);
    this.#connection = new Connection(this.url, { secret: apiKey || undefined, patienceMs });
    this.#regions = regions;
  }

  /**
   * @param {Call} [call]
   * @returns {Promise<mien.ModelInfo[]>}
   */
  async models(call) {
    return (await this.#connection.request("GET", "v1/models", call)).models;
  }

  /**
   * Labelled points in the space of each result's `embedding`.
   * @param {string} model
   * @param {Call} [call]
   * @returns {Promise<mien.Manifold>}
   */
  manifold(model, call) {
    return this.#connection.request("GET", `v1/models/${encodeURIComponent(model)}/manifold`, call);
  }

  /**
   * The columns of `mien analyze --csv`.
   * @param {string} model
   * @param {mien.Operations["read_columns"]["parameters"]["query"]} [query]
   * @param {Call} [call]
   * @returns {Promise<mien.Column[]>}
   */
  columns(model, query, call) {
    const path = `v1/models/${encodeURIComponent(model)}/columns`;
    return this.#connection.request("GET", path, { query, ...call });
  }

  /**
   * Every face in one picture, largest first.
   * @param {Picture} picture
   * @param {mien.StillOptions & { baseline_from?: Picture }} [options] With the largest face at rest.
   * @param {Call} [call]
   * @returns {Promise<mien.FrameResult>}
   */
  async image(picture, { baseline_from, ...query } = {}, call = {}) {
    const body = baseline_from
      ? form({ baseline: asFile(baseline_from), file: asFile(picture) })
      : asBody(encode(picture));
    return this.#connection.request("POST", "v1/images", { query, body, isSlow: true, ...call });
  }

  /**
   * A video file's summary and every frame's result. `onFrame` gets each result once, as it is made.
   * With `frames: false` there is only the summary.
   * @param {Bytes} file
   * @param {mien.VideoOptions & { baseline_from?: Picture }} [options] With a picture or video of the face at rest.
   * @param {Call & { onFrame?: (frame: mien.FrameResult) => void }} [call]
   * @returns {Promise<mien.VideoResult>}
   */
  async video(file, options = {}, { onFrame, ...call } = {}) {
    /** @type {mien.FrameResult[]} */
    const frames = [];
    const read = async (/** @type {Response} */ response) => {
      let count = 0;
      for await (const lines of readLines(response)) {
        for (const line of lines.map((text) => JSON.parse(text))) {
          call.signal?.throwIfAborted();
          if (line.error) throw new MienError(line.error);
          if (line.summary) return { ...line.summary, frames };
          // A second try starts from the first frame again.
          if (++count <= frames.length) continue;
          frames.push(line);
          onFrame?.(line);
        }
      }
      throw connectionLost();
    };
    const request = { ...videoRequest(file, options), accept: NDJSON, read };
    return this.#connection.request("POST", "v1/videos", { ...request, ...call });
  }

  /**
   * Has the server analyse a video in its own time: this file, or the `source` in its storage.
   * @param {Bytes | { source: string }} video
   * @param {mien.JobOptions & { baseline_from?: Picture, idempotency_key?: string }} [options]
   * @param {Call} [call]
   */
  async submitJob(video, { idempotency_key, ...options } = {}, call = {}) {
    // With a key of its own, an upload whose answer is lost can be sent again.
    const idempotencyKey = idempotency_key ?? crypto.getRandomValues(new Uint8Array(16)).toHex();
    const request = { ...videoRequest(video, options), idempotencyKey, ...call };
    return this.job((await this.#connection.request("POST", "v1/jobs", request)).id);
  }

  /**
   * One that was submitted earlier, or elsewhere.
   * @param {string} id
   */
  job(id) {
    return new Job(this.#connection, id);
  }

  /**
   * The gestures that the option `gestures` knows by name.
   * @param {Call} [call]
   * @returns {Promise<mien.Preset[]>}
   */
  async presets(call) {
    return (await this.#connection.request("GET", "v1/gestures", call)).presets;
  }

  /**
   * Makes a definition for the option `gestures` from pictures of one face each. The server keeps nothing.
   * @param {{ name: string, rest: Picture[], examples: Picture[], others?: Picture[] }} lesson
   * @param {Call} [call]
   * @returns {Promise<mien.Gesture>}
   */
  async teachGesture({ name, rest, examples, others = [] }, call) {
    const lists = await Promise.all([rest, examples, others].map((list) => Promise.all(list.map(asText))));
    const body = JSON.stringify({ name, rest: lists[0], examples: lists[1], others: lists[2] });
    return this.#connection.request("POST", "v1/gestures", { body, isSlow: true, ...call });
  }

  /**
   * Begins a sequence of frames.
   * @param {mien.SessionOptions} [options]
   * @param {Call} [call]
   */
  async session(options = {}, call = {}) {
    /** @type {mien.Schemas["SessionInfo"]} */
    const info = await this.#connection.request("POST", "v1/sessions", {
      body: JSON.stringify(options),
      ...call,
    });
    const { id, token, expires_at: _expiry, model_version: _version, ...inForce } = info;
    const state = { id, token, options: inForce, lastSeq: null, regions: this.#regions };
    return new Session(this.#connection.withToken(token), state);
  }

  /**
   * Joins a session that was begun elsewhere, and goes on from its latest frame.
   * @param {mien.Ticket | string} ticket Or just its id.
   * @param {Call} [call]
   */
  async resume(ticket, call) {
    const { id, token } = typeof ticket === "string" ? { id: ticket, token: null } : ticket;
    const connection = this.#connection.withToken(token);
    /** @type {mien.SessionSummary} */
    const { options, last_seq } = await connection.request("GET", sessionPath(id), call);
    return new Session(connection, { id, token, options, lastSeq: last_seq, regions: this.#regions });
  }

  /**
   * All of this key's tenant, oldest first.
   * @param {Call} [call]
   * @returns {Promise<mien.ListedSession[]>}
   */
  async sessions(call) {
    const sessions = [];
    for (let after = "0"; after;) {
      const page = await this.#connection.request("GET", "v1/sessions", { query: { after }, ...call });
      sessions.push(...page.sessions);
      after = page.next;
    }
    return sessions;
  }

  /**
   * The totals of this key's tenant.
   * @param {Call} [call]
   * @returns {Promise<mien.Usage>}
   */
  usage(call) {
    return this.#connection.request("GET", "v1/usage", call);
  }

  /**
   * Follows what a video element shows, until `stop()`.
   * @param {HTMLVideoElement} video
   * @param {mien.WatchOptions} [options]
   */
  watch(video, options) {
    return new Watch(this, video, options);
  }
}

/**
 * @param {Bytes | { source: string }} video
 * @param {mien.VideoOptions & mien.JobOptions & { baseline_from?: Picture }} options
 */
function videoRequest(video, { baseline_from, gestures, metadata, ...options }) {
  const query = {
    ...options,
    gestures: gestures?.length ? JSON.stringify(gestures) : undefined,
    metadata: metadata && JSON.stringify(metadata),
  };
  if (video instanceof Object && "source" in video) {
    if (baseline_from) throw new TypeError("baseline_from goes only with a video that is uploaded.");
    return { query, body: JSON.stringify(video) };
  }
  const file = asBlob(video);
  return {
    query,
    body: baseline_from ? form({ baseline: asFile(baseline_from), file }) : file,
    isSlow: true,
  };
}

/** @param {Record<string, Blob>} files */
function form(files) {
  const parts = new FormData();
  for (const [name, file] of Object.entries(files)) parts.append(name, file);
  return parts;
}
