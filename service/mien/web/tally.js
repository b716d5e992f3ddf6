// A summary that omits nothing, gathered from frame results. The server trims a session's, and can lose it.
//
// Nothing is counted here: verdicts, times and episodes are the server's own, as the results give them.

/** @import { Episode, FaceSummary, FrameResult } from "./client/index.js" */

/** @typedef {Pick<FaceSummary, "id" | "posterior" | "verdict" | "time_ms" | "episodes">} Face What frames tell of one. */

export class Tally {
  /** @type {{ frame_count: number, verdict: FrameResult["verdict"], faces: Face[] }} */
  summary = { frame_count: 0, verdict: null, faces: [] };
  /** @type {Map<number, Face>} */
  #faces = new Map();
  /** @type {Map<number, Episode>} */
  #open = new Map();

  /** @param {FrameResult} frame */
  add({ verdict, faces, events }) {
    this.summary.frame_count += 1;
    this.summary.verdict = verdict;
    for (const { id, posterior, verdict, time_ms } of faces) {
      let face = this.#faces.get(id);
      if (!face) {
        face = { id, posterior, verdict, time_ms, episodes: [] };
        this.#faces.set(id, face);
        this.summary.faces.push(face);
      }
      Object.assign(face, { posterior, verdict, time_ms });
    }
    for (const { type, face_id, label, timestamp_ms } of events) {
      if (type === "expression_ended") this.#end(face_id, timestamp_ms);
      if (type !== "expression_started" || label === null) continue;
      const episode = { label, start_ms: timestamp_ms, peak_ms: timestamp_ms, end_ms: null };
      this.#faces.get(face_id)?.episodes.push(episode);
      this.#open.set(face_id, episode);
    }
    for (const { id, peak_ms } of faces) {
      const episode = this.#open.get(id);
      if (episode && peak_ms !== null) episode.peak_ms = peak_ms;
    }
  }

  /** @param {number} endMs */
  finish(endMs) {
    for (const faceId of this.#open.keys()) this.#end(faceId, endMs);
  }

  /**
   * @param {number} faceId
   * @param {number} endMs
   */
  #end(faceId, endMs) {
    const episode = this.#open.get(faceId);
    if (episode) episode.end_ms = endMs;
    this.#open.delete(faceId);
  }
}
