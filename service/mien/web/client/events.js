// Pairs each start that an application hears with exactly one end, whatever the server's events have missed.

/**
 * @import { FaceEvent, FaceResult, FrameResult } from "./index.js"
 * @typedef {Omit<FaceEvent, "timestamp_ms">} Start
 */

/** A gesture's score is at least this while it is under way. */
export const UNDER_WAY = 0.5;

/** @type {Partial<Record<FaceEvent["type"], FaceEvent["type"]>>} */
const END_OF = {
  face_found: "face_lost",
  expression_started: "expression_ended",
  gesture_started: "gesture_ended",
};

/**
 * The same for a start and its end.
 * @param {Start} event
 */
const subjectOf = ({ type, face_id, label }) => `${END_OF[type] ?? type} ${face_id} ${label}`;

/**
 * The starts of all that a face's result shows to be under way.
 * @param {FaceResult} face
 * @returns {Start[]}
 */
function startsIn({ id: face_id, label, posterior, peak_ms, gestures }) {
  /** @type {Start[]} */
  const starts = [{ type: "face_found", face_id, label: null, confidence: null }];
  if (peak_ms !== null)
    starts.push({ type: "expression_started", face_id, label, confidence: posterior[label] });
  for (const [label, confidence] of Object.entries(gestures))
    if (confidence >= UNDER_WAY) starts.push({ type: "gesture_started", face_id, label, confidence });
  return starts;
}

/** The starts that an application has been told, and that have no end yet. */
export class UnderWay {
  /** @type {Map<string, FaceEvent>} */
  #starts = new Map();

  /** @param {FaceEvent} event */
  startOf(event) {
    return this.#starts.get(subjectOf(event));
  }

  /** @param {FaceEvent} event */
  note(event) {
    if (event.type in END_OF) this.#starts.set(subjectOf(event), event);
    else this.#starts.delete(subjectOf(event));
  }

  /**
   * Newest first, so that a face is lost only after its expression and gestures have ended.
   * @param {number} timestamp_ms
   * @returns {FaceEvent[]}
   */
  endsAt(timestamp_ms) {
    const starts = [...this.#starts.values()].reverse();
    return starts.map((start) => ({ ...start, type: END_OF[start.type] ?? start.type, timestamp_ms }));
  }

  /**
   * The events of a result that is `rolled_back`, with our ends in place of those that it begins with.
   * @param {FaceEvent[]} events
   * @param {number} endMs
   */
  afterRollback(events, endMs) {
    const firstStart = events.findIndex(({ type }) => type in END_OF);
    return [...this.endsAt(endMs), ...(firstStart < 0 ? [] : events.slice(firstStart))];
  }
}

export class EventPairing {
  #tell;
  #signal;
  /** The time of the latest frame. */
  #nowMs = 0;
  #underWay = new UnderWay();

  /**
   * @param {(event: FaceEvent) => void} tell
   * @param {AbortSignal} signal Nothing starts once it has aborted, as a listener may make it do within a frame.
   */
  constructor(tell, signal) {
    this.#signal = signal;
    this.#tell = tell;
  }

  /**
   * Tells a frame's events. Whatever else it shows to have changed, as after a reload or an outage, is told first.
   * @param {FrameResult} frame
   */
  follow({ timestamp_ms, faces, events, rolled_back }) {
    if (rolled_back) this.endAll();
    this.#nowMs = timestamp_ms;
    const shown = faces.flatMap(startsIn);
    const [reported, lasting] = [events, shown].map((list) => new Set(list.map(subjectOf)));
    // A face that is missing for a moment keeps what it has under way, until the server gives it up.
    const inView = new Set(faces.map(({ id }) => id));
    const isMissed = (/** @type {string} */ subject) => !lasting.has(subject) && !reported.has(subject);
    this.endAll((end) => inView.has(end.face_id) && isMissed(subjectOf(end)));
    for (const start of shown) if (!reported.has(subjectOf(start))) this.#pass({ ...start, timestamp_ms });
    for (const event of events) {
      if (event.type === "face_lost")
        this.endAll(({ face_id, label }) => face_id === event.face_id && label !== null);
      this.#pass(event);
    }
  }

  /** @param {(end: FaceEvent) => boolean} [isMeant] */
  endAll(isMeant = () => true) {
    for (const end of this.#underWay.endsAt(this.#nowMs).filter(isMeant)) this.#pass(end);
  }

  /**
   * Drops a second start, and an end without a start.
   * @param {FaceEvent} event
   */
  #pass(event) {
    const start = this.#underWay.startOf(event);
    if (event.type in END_OF) {
      if (start || this.#signal.aborted) return;
      this.#underWay.note(event);
      this.#tell(event);
    } else if (start) {
      this.#underWay.note(event);
      // The server dates an end back, perhaps to before a start that was told late.
      this.#tell({ ...event, timestamp_ms: Math.max(event.timestamp_ms, start.timestamp_ms) });
    }
  }
}
