// The complete record of one camera session, video or still. Every panel and download is drawn from it.

/**
 * @import { FaceSummary, FrameResult, SessionOptions, SessionSummary, VideoSummary } from "./client/index.js"
 * @import { Model } from "./server.js"
 */

/** @typedef {Pick<FaceSummary, "id" | "posterior" | "verdict" | "time_ms"> & Partial<FaceSummary>} Face */

/** No panel looks further back at a camera. Older frames go into blobs, which a browser can keep on disk. */
const AT_HAND_MS = 30_000;
/** Few enough that the page goes on drawing while they are saved. */
const BATCH_FRAMES = 200;

/** Lets the page draw. A timer would do, but a hidden tab gets only one a second. */
function nextTask() {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(null);
  return new Promise((resolve) => {
    port1.onmessage = resolve;
  }).then(() => port1.close());
}

export class Recording {
  begun = new Date();
  savedFrames = 0;
  isOver = false;
  /** @type {FrameResult[]} */
  #frames = [];
  /** @type {Blob[]} */
  #packed = [];
  frameCount = 0;
  /** Settles when the server has given what more it can. A camera's recording replaces it. */
  catchUp = async () => {};
  /**
   * The latest that the server has said of each, in a result or in a summary.
   * @type {Map<number, Face>}
   */
  #faces = new Map();
  /** @type {SessionSummary | VideoSummary | undefined} */
  #final;

  /**
   * @param {Model} model
   * @param {"camera" | "video" | "still"} kind
   * @param {string} name
   * @param {Pick<SessionOptions, "model" | "max_faces">} options
   */
  constructor(model, kind, name, options) {
    this.model = model;
    this.kind = kind;
    this.name = name;
    this.options = options;
  }

  /** The server's, once it has finished. Until then, or if it never does, the latest that it has said. */
  get summary() {
    const { frameCount: frame_count, options } = this;
    const verdict = this.#frames.at(-1)?.verdict ?? null;
    /** @type {{ frame_count: number, verdict: FrameResult["verdict"], faces: Face[], options: object }} */
    const summary = this.#final ?? { frame_count, verdict, faces: [...this.#faces.values()], options };
    return summary;
  }

  /** Part of a video must not pass for the whole. */
  get isPartial() {
    return this.kind === "video" && this.#final === undefined;
  }

  get isUnsaved() {
    return this.savedFrames < this.frameCount;
  }

  /**
   * The faces of a video that the server takes for the same person as this one.
   * @param {number | null} faceId
   */
  sharingSeatWith(faceId) {
    const faces = (this.kind === "video" && this.#final?.faces) || [];
    const chosen = faces.find(({ id }) => id === faceId);
    return new Set(faces.filter(({ seat }) => seat === chosen?.seat).map(({ id }) => id));
  }

  get startMs() {
    return this.#frames[0]?.timestamp_ms ?? 0;
  }

  get endMs() {
    return this.#frames.at(-1)?.timestamp_ms ?? 0;
  }

  /** @param {FrameResult} frame */
  add(frame) {
    this.#frames.push(frame);
    this.frameCount += 1;
    for (const { id, posterior, verdict, time_ms } of frame.faces)
      this.#faces.set(id, { ...this.#faces.get(id), id, posterior, verdict, time_ms });
    if (this.kind !== "camera" || this.endMs - this.startMs < 2 * AT_HAND_MS) return;
    const older = this.#frames.splice(0, this.#indexAt(this.endMs - AT_HAND_MS));
    if (older.length) this.#packed.push(new Blob([JSON.stringify(older)]));
  }

  /** @param {SessionSummary} summary Of a session that goes on. */
  update({ faces }) {
    for (const face of faces) this.#faces.set(face.id, face);
  }

  /** @param {SessionSummary | VideoSummary} [summary] The server's, unless it could not give one. */
  finish(summary) {
    this.isOver = true;
    this.#final = summary;
  }

  /**
   * Every frame up to the moment of the call, a batch at a time.
   * @returns {(() => Promise<FrameResult[]>)[]}
   */
  batches() {
    const batches = this.#packed.map((blob) => () => blob.text().then(JSON.parse));
    for (let start = 0; start < this.#frames.length; start += BATCH_FRAMES) {
      const frames = this.#frames.slice(start, start + BATCH_FRAMES);
      batches.push(() => nextTask().then(() => frames));
    }
    return batches;
  }

  /**
   * @param {number} timeMs
   * @returns {FrameResult | undefined}
   */
  frameAt(timeMs) {
    return this.#frames[this.#indexAt(timeMs)];
  }

  /**
   * Starts with the frame that is showing at `fromMs`.
   * @param {number} fromMs
   * @param {number} toMs
   */
  between(fromMs, toMs) {
    return this.#frames.slice(this.#indexAt(fromMs), this.#indexAt(toMs) + 1);
  }

  /** @param {number} timeMs */
  #indexAt(timeMs) {
    let [low, high] = [0, this.#frames.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      // A player's clock can fall a rounding short of the frame that it shows.
      if (this.#frames[middle].timestamp_ms <= timeMs + 1) low = middle;
      else high = middle - 1;
    }
    return low;
  }
}
