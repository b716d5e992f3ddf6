// Follows a person from one face number to the next, which they get when they come back or a new session begins.
//
// Nobody is recognised. A newcomer is taken for the one who left if both were alone, or if they share a place.

/** @import { FaceResult, FrameResult } from "./client/index.js" */

export class Person {
  /**
   * Null while they are away.
   * @type {number | null}
   */
  faceId = null;
  /**
   * The numbers that they have had in this session.
   * @type {Set<number>}
   */
  ids = new Set();
  /**
   * Those that were in view beside them, and so are other people's.
   * @type {Set<number>}
   */
  #others = new Set();
  #lastSeen;
  #wasAlone = true;

  /**
   * @param {FaceResult} face
   * @param {FaceResult[]} faces All that are in view.
   */
  constructor(face, faces) {
    this.#lastSeen = face.box;
    this.#see(face, faces);
  }

  /**
   * Their face in this frame, if they are in it.
   * @param {FrameResult} frame
   * @param {(id: number) => boolean} [isTaken] Whether a face is known to be someone else's.
   */
  follow({ faces, events }, isTaken = () => false) {
    if (events.some(({ type, face_id }) => type === "face_lost" && face_id === this.faceId))
      this.faceId = null;
    const isBack = (/** @type {FaceResult} */ face) =>
      this.faceId === null &&
      !isTaken(face.id) &&
      ((this.#wasAlone && faces.length === 1) || this.#distanceTo(face) < this.#lastSeen.width);
    const face = faces.find(({ id }) => this.ids.has(id)) ?? this.newcomersIn(faces).find(isBack);
    if (face) this.#see(face, faces);
    return face;
  }

  /**
   * Those who could be this person, nearest to their last place first.
   * @param {FaceResult[]} faces
   */
  newcomersIn(faces) {
    return faces
      .filter(({ id }) => !this.#others.has(id))
      .sort((a, b) => this.#distanceTo(a) - this.#distanceTo(b));
  }

  /** A new session gives out the same numbers again. */
  forgetNumbers() {
    this.faceId = null;
    this.ids.clear();
    this.#others.clear();
  }

  /** @param {FaceResult} face */
  #distanceTo({ box }) {
    return Math.hypot(box.x - this.#lastSeen.x, box.y - this.#lastSeen.y);
  }

  /**
   * @param {FaceResult} face
   * @param {FaceResult[]} faces
   */
  #see({ id, box }, faces) {
    this.faceId = id;
    this.ids.add(id);
    this.#lastSeen = box;
    this.#wasAlone = faces.length === 1;
    for (const other of faces) if (other.id !== id) this.#others.add(other.id);
  }
}
