// "Set my neutral face", and the line that says which baseline is in use.
//
// On the server a baseline can end with its track or its session. So the page keeps the picture until Forget
// or Stop, and gives it again when the face comes back.

import { capture } from "./client/index.js";
import { byId, setText } from "./dom.js";
import { BRIEFLY, notify, video } from "./stage.js";

/**
 * @import { Box, FaceResult, FrameResult, Watch } from "./client/index.js"
 * @import { View } from "./dashboard.js"
 */

/**
 * @typedef {object} RestingFace
 * @property {(at: Box) => string} placed Its picture, alone, at any place in the frame.
 * @property {number | null} faceId Null while it waits for its face.
 * @property {number | null} lastId Whose it was in this session.
 * @property {Box} lastSeen
 * @property {boolean} wasAlone
 * @property {number} newestId Faces up to this one were in view beside it, so they are other people's.
 */

const WORDING = {
  absent: "No neutral face yet",
  found: "Neutral face found automatically",
  given: "Neutral face set by you",
};

const [button, forgetButton] = [byId("neutral", HTMLButtonElement), byId("forget")];

/** @type {RestingFace[]} */
let rests = [];

export function dropBaselines() {
  rests = [];
}

/** A new session knows none of them. */
export function releaseBaselines() {
  for (const rest of rests) Object.assign(rest, { faceId: null, lastId: null, newestId: 0 });
}

/**
 * @param {FrameResult} frame
 * @param {Watch} watch
 */
export function handOutBaselines({ faces, events }, watch) {
  for (const rest of rests) {
    if (events.some(({ type, face_id }) => type === "face_lost" && face_id === rest.faceId))
      rest.faceId = null;
    // The server keeps the baseline of someone who comes back under the same number.
    const known = faces.find(({ id }) => id === rest.lastId);
    const face = known ?? faces.find((each) => rest.faceId === null && isBack(rest, each, faces));
    if (!face) continue;
    if (!known) {
      const message = `Face ${face.id} has been given the neutral face that you set.`;
      change(watch.session?.setBaseline(rest.placed(face.box)), message);
    }
    Object.assign(rest, sighting(face, faces));
  }
}

/** @param {View} view */
export function drawBaseline(view) {
  const { recording, model, face, watch } = view;
  const applies = model.labels.includes("neutral") && recording.kind !== "still";
  const isWaiting = Boolean(watch) && !face && rests.length > 0;
  // It stays enabled without a face: a button that came and went with the face would drop the focus.
  Object.assign(button, { disabled: !(watch && applies), onclick: () => set(view) });
  forgetButton.hidden = !(isWaiting || (watch && face?.baseline === "given"));
  forgetButton.onclick = () => forget(view);
  const wording = isWaiting ? "Your neutral face is kept" : face && WORDING[face.baseline];
  setText(byId("baseline-text"), (applies && wording) || "");
}

/** @param {View} view */
async function set({ frame, face, watch }) {
  if (!frame || !face) return notify("No face is in view. Face the camera, relax, and try again.", BRIEFLY);
  const picture = await createImageBitmap(video);
  // The server takes a picture of exactly one face, and others may be in view without being followed.
  const only = { longestSide: Math.max(frame.width, frame.height), face: face.box };
  const placed = (/** @type {Box} */ at) => capture(picture, { ...only, at });
  const message = `Neutral face set. Face ${face.id} is now compared with it.`;
  if (!(await change(watch?.session?.setBaseline(placed(face.box)), message))) return;
  rests = [{ placed, ...sighting(face, frame.faces) }, ...rests.filter(({ faceId }) => faceId !== face.id)];
}

/**
 * That of the face on show; with none in view, all of them.
 * @param {View} view
 */
async function forget({ face, chosenId, watch }) {
  button.focus();
  const faceId = face?.id ?? chosenId ?? undefined;
  if (!(await change(watch?.session?.forgetBaseline(faceId), "The neutral face is forgotten."))) return;
  rests = rests.filter((rest) => faceId !== undefined && rest.faceId !== (face ? faceId : null));
}

/**
 * @param {Promise<unknown> | undefined} request
 * @param {string} success
 */
async function change(request, success) {
  try {
    await request;
    notify(success, BRIEFLY);
    return true;
  } catch (error) {
    notify(/** @type {Error} */ (error).message);
    return false;
  }
}

/**
 * @param {FaceResult} face
 * @param {FaceResult[]} faces
 */
function sighting({ id, box }, faces) {
  const newestId = Math.max(...faces.map((each) => each.id));
  return { faceId: id, lastId: id, lastSeen: box, wasAlone: faces.length === 1, newestId };
}

/**
 * Nobody is recognised. A newcomer is taken for the one who left if both were alone, or share a place.
 * @param {RestingFace} rest
 * @param {FaceResult} face
 * @param {FaceResult[]} faces
 */
function isBack({ lastSeen, wasAlone, newestId }, { id, box }, faces) {
  if (id <= newestId || rests.some(({ faceId }) => faceId === id)) return false;
  return (
    (wasAlone && faces.length === 1) || Math.hypot(box.x - lastSeen.x, box.y - lastSeen.y) < lastSeen.width
  );
}
