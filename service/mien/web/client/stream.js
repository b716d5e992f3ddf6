// A session's frames, several in flight. Each is sent until it is answered, and counts once.
//
// A frame names the unanswered one before it, and the server takes it only after that one. So whatever goes
// wrong with a frame, it is enough to send that one again, and all that followed it.

import { ignore, replyDueMs } from "./connection.js";
import { giveBack, snapshot } from "./drawing.js";
import { MienError } from "./errors.js";
import { UnderWay } from "./events.js";
import { cutOut, encode, isFile } from "./pictures.js";
import { persist } from "./retries.js";

/**
 * @import { Context } from "./drawing.js"
 * @import { FaceEvent, FrameResult, Region } from "./index.js"
 * @import { Link } from "./links.js"
 * @import { Encoded, Picture } from "./pictures.js"
 * @import { Call } from "./retries.js"
 */

/**
 * @typedef {({ pixels: Context, image?: never } | { image: Encoded, pixels?: never })} Taken
 * @typedef {Taken & { seq: number, timestamp_ms?: number, sent?: Encoded }} Unanswered
 */

/** Frames that wait as pixels: half a second of a camera. Any more are compressed whole, to save memory. */
const HELD_AS_PIXELS = 16;

export class FrameStream {
  #link;
  #nextSeq;
  #sendsRegions;
  /** @type {Region[]} */
  #regions = [];
  /** @type {Unanswered[]} */
  #unanswered = [];
  /** To frames that have been sent again since. */
  #staleReplies = 0;
  /** @type {Pick<FrameResult, "seq" | "timestamp_ms"> | undefined} */
  #last;
  #underWay = new UnderWay();
  /**
   * Settles once every frame so far has been answered or given up.
   * @type {Promise<unknown>}
   */
  answered = Promise.resolve();

  /**
   * @param {Link} link
   * @param {{ lastSeq: number | null, regions: boolean }} state
   */
  constructor(link, { lastSeq, regions }) {
    this.#link = link;
    this.#nextSeq = (lastSeq ?? -1) + 1;
    this.#sendsRegions = regions;
  }

  /**
   * @param {Picture} picture
   * @param {{ timestamp_ms?: number, longestSide?: number } & Call} options
   */
  send(picture, { timestamp_ms, longestSide, ...call }) {
    call.signal?.throwIfAborted();
    // Its number is spent even if it fails: it may be in, and must not pass for the next.
    const frame = { ...this.#take(picture, longestSide), seq: this.#nextSeq++, timestamp_ms };
    this.#unanswered.push(frame);
    if (this.#link.isOpen) this.#sendWaiting();
    const result = this.answered
      .then(() => persist(() => this.#exchange(frame, call.signal), call))
      .finally(() => this.#letGo(frame));
    this.answered = result.catch(ignore);
    return result;
  }

  /** @param {FaceEvent[]} events That the caller is told. */
  note(events) {
    for (const event of events) this.#underWay.note(event);
  }

  close() {
    this.#link.close();
    this.#goBack();
    this.#staleReplies = 0;
  }

  /**
   * At the moment of the call, because a video moves on while its frame waits.
   * @param {Picture} picture
   * @param {number} [longestSide]
   * @returns {Taken}
   */
  #take(picture, longestSide) {
    if (isFile(picture)) return { image: encode(picture) };
    const pixels = snapshot(picture, longestSide);
    if (this.#sendsRegions && this.#unanswered.length < HELD_AS_PIXELS) return { pixels };
    const { image } = cutOut(pixels, []);
    giveBack(pixels);
    return { image };
  }

  /**
   * @param {Unanswered} frame The oldest.
   * @param {AbortSignal} [signal]
   */
  async #exchange(frame, signal) {
    // Out of order once is no proof of another writer. The store may have lost the frame that this one named,
    // or a lost connection's frames may have gone in just as it was sent again.
    const mendable = new Set(["whole_frame_needed", "out_of_order"]);
    for (;;) {
      try {
        return this.#noted(frame, await this.#nextReply(frame, signal));
      } catch (error) {
        if (!(error instanceof MienError && mendable.delete(error.code))) {
          // A reply may still come on this connection, or the worker behind it be too old for the session.
          this.close();
          throw error;
        }
        frame.sent = undefined;
        this.#goBack();
      }
    }
  }

  /**
   * @param {Unanswered} frame
   * @param {AbortSignal} [signal]
   */
  async #nextReply(frame, signal) {
    if (!this.#link.isOpen) {
      this.close();
      this.#link.open();
    }
    this.#sendWaiting();
    const dueMs = replyDueMs(frame.sent);
    for (; this.#staleReplies > 0; this.#staleReplies--) await this.#link.reply(dueMs, signal);
    const reply = await this.#link.reply(dueMs, signal);
    if ("error" in reply) throw new MienError(reply.error);
    return reply;
  }

  #sendWaiting() {
    for (const [place, frame] of this.#unanswered.slice(0, this.#link.mostInFlight).entries()) {
      if (frame.sent !== undefined) continue;
      const { seq, timestamp_ms, pixels, image } = frame;
      const payload = pixels ? cutOut(pixels, this.#regions) : { image };
      const after = this.#unanswered[place - 1]?.seq;
      this.#link.send({ seq, timestamp_ms, ack: this.#last?.seq, after, ...payload });
      frame.sent = payload.image;
    }
  }

  /** Every unanswered frame will be sent again, and whole, since the regions may have been the fault. */
  #goBack() {
    this.#regions = [];
    for (const frame of this.#unanswered) {
      if (frame.sent !== undefined) this.#staleReplies += 1;
      frame.sent = undefined;
    }
  }

  /**
   * @param {Unanswered} frame
   * @param {FrameResult} reply
   * @returns {FrameResult}
   */
  #noted(frame, { next_regions, ...result }) {
    this.#unanswered.shift();
    frame.sent = undefined;
    // The server ends what it knows to be under way, which is not what the caller has been told.
    if (result.rolled_back)
      result.events = this.#underWay.afterRollback(result.events, (this.#last ?? result).timestamp_ms);
    this.note(result.events);
    this.#last = { seq: result.seq, timestamp_ms: result.timestamp_ms };
    this.#regions = next_regions ?? [];
    return result;
  }

  /** @param {Unanswered} frame */
  #letGo(frame) {
    // The reply to one that is given up would be taken for the next frame's.
    if (frame.sent !== undefined) this.close();
    if (this.#unanswered[0] === frame) this.#unanswered.shift();
    if (frame.pixels) giveBack(frame.pixels);
  }
}
