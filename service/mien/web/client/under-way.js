// What has started and not yet ended, so that every start gets its end even when the server cannot send it.

/** @import { FaceEvent } from "./index.js" */

/** @type {Partial<Record<FaceEvent["type"], FaceEvent["type"]>>} */
const END_OF = {
  face_found: "face_lost",
  expression_started: "expression_ended",
  gesture_started: "gesture_ended",
};

export class UnderWay {
  /** The time of the latest frame. */
  nowMs = 0;
  /** @type {FaceEvent[]} */
  #ends = [];

  /** @param {FaceEvent} event */
  note(event) {
    const type = END_OF[event.type];
    const isThis = (/** @type {FaceEvent} */ end) =>
      end.type === event.type && end.face_id === event.face_id && end.label === event.label;
    // Newest first, so that a face is lost only after its expression and gestures have ended.
    this.#ends = type ? [{ ...event, type }, ...this.#ends] : this.#ends.filter((end) => !isThis(end));
  }

  endAll() {
    return this.#ends.splice(0).map((end) => ({ ...end, timestamp_ms: this.nowMs }));
  }
}
