// The results of one camera session, video or still.

// Ten minutes of one face at 30 frames a second.
const CAMERA_CAPACITY = 18_000;

const weight = (frame) => Math.max(frame.faces.length, 1);

export class Recording {
  frames = [];
  framesOmitted = 0;
  summary = null;
  #load = 0;

  /** `kind` is "camera", "video" or "still"; `name` says which one. */
  constructor(model, kind, name) {
    Object.assign(this, { model, kind, name });
  }

  get startMs() {
    return this.frames[0]?.timestamp_ms ?? 0;
  }

  get endMs() {
    return this.frames.at(-1)?.timestamp_ms ?? 0;
  }

  add(frame) {
    this.frames.push(frame);
    this.#load += weight(frame);
    while (this.kind === "camera" && this.#load > CAMERA_CAPACITY) {
      this.#load -= weight(this.frames.shift());
      this.framesOmitted += 1;
    }
  }

  frameAt(timeMs) {
    return this.frames[this.#indexAt(timeMs)];
  }

  /** Starts with the frame that is showing at `fromMs`. */
  between(fromMs, toMs) {
    return this.frames.slice(this.#indexAt(fromMs), this.#indexAt(toMs) + 1);
  }

  #indexAt(timeMs) {
    let [low, high] = [0, this.frames.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      // A player's clock can fall a rounding short of the frame that it shows.
      if (this.frames[middle].timestamp_ms <= timeMs + 1) low = middle;
      else high = middle - 1;
    }
    return low;
  }
}
