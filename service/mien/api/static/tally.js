// A summary that omits nothing, kept up from frame results. The server trims a session's, and can lose it.
//
// Verdicts and the times of episodes are the server's own, as the results give them.

/** @import { Episode, FaceResult, FaceSummary, FrameResult } from "./client/index.js" */

/**
 * @typedef {Pick<FaceSummary, "id" | "posterior" | "verdict" | "time_ms" | "episodes">} Face What frames tell of one.
 * @typedef {{ episode: Episode, peak: number }} OpenEpisode
 */

export class Tally {
  /** @type {{ frame_count: number, verdict: FrameResult["verdict"], faces: Face[] }} */
  summary = { frame_count: 0, verdict: null, faces: [] };
  /** @type {Map<number, Face>} */
  #faces = new Map();
  /** @type {Map<number, OpenEpisode>} */
  #open = new Map();

  /** @param {FrameResult[]} frames The latest ones, of which the last is new. */
  add(frames) {
    const [frame, previous] = [frames[frames.length - 1], frames.at(-2)];
    this.summary.frame_count += 1;
    this.summary.verdict = frame.verdict;
    for (const face of frame.faces) {
      const wasSeen = previous?.faces.some(({ id }) => id === face.id);
      this.#count(face, previous && wasSeen ? frame.timestamp_ms - previous.timestamp_ms : 0);
    }
    for (const { type, face_id, label, timestamp_ms } of frame.events) {
      if (type === "expression_ended") this.#end(face_id, timestamp_ms);
      if (type !== "expression_started" || label === null) continue;
      const episode = { label, start_ms: timestamp_ms, peak_ms: timestamp_ms, end_ms: null };
      this.#faces.get(face_id)?.episodes.push(episode);
      this.#open.set(face_id, { episode, peak: 0 });
      // A start is reported some frames after it happened.
      const first = frames.findLastIndex((earlier) => earlier.timestamp_ms < timestamp_ms) + 1;
      for (const earlier of frames.slice(first)) this.#seekPeaks(earlier);
    }
    this.#seekPeaks(frame);
  }

  /** @param {number} endMs */
  finish(endMs) {
    for (const faceId of this.#open.keys()) this.#end(faceId, endMs);
  }

  /**
   * @param {FaceResult} face
   * @param {number} intervalMs
   */
  #count({ id, label, posterior, verdict }, intervalMs) {
    let face = this.#faces.get(id);
    if (!face) {
      const time_ms = Object.fromEntries(Object.keys(posterior).map((each) => [each, 0]));
      face = { id, posterior, verdict, time_ms, episodes: [] };
      this.#faces.set(id, face);
      this.summary.faces.push(face);
    }
    Object.assign(face, { posterior, verdict }).time_ms[label] += intervalMs;
  }

  /** @param {FrameResult} frame */
  #seekPeaks({ faces, timestamp_ms }) {
    for (const { id, intensity, posterior } of faces) {
      const open = this.#open.get(id);
      if (!open || timestamp_ms < open.episode.start_ms) continue;
      const strength = intensity + posterior[open.episode.label];
      if (strength > open.peak) [open.peak, open.episode.peak_ms] = [strength, timestamp_ms];
    }
  }

  /**
   * @param {number} faceId
   * @param {number} endMs
   */
  #end(faceId, endMs) {
    const episode = this.#open.get(faceId)?.episode;
    if (episode) Object.assign(episode, { end_ms: endMs, peak_ms: Math.min(episode.peak_ms, endMs) });
    this.#open.delete(faceId);
  }
}
