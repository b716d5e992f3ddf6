// "Set my neutral face", and the line that says which baseline is in use.
//
// On the server a baseline can end with its track or its session. So the page keeps the picture until Forget
// or Stop, and gives it again when the face comes back.

import { capture } from "./client/index.js";
import { byId, setText } from "./dom.js";
import { dismiss, notify, warn } from "./notices.js";
import { Person } from "./person.js";
import { video } from "./stage.js";

/**
 * @import { Box, FrameResult, Watch } from "./client/index.js"
 * @import { View } from "./dashboard.js"
 */

/**
 * @typedef {object} RestingFace
 * @property {(at: Box) => string} placed Its picture, alone, at any place in the frame.
 * @property {Person} owner
 */

const NOBODY = "No face is in view. Face the camera, relax, and try again.";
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
  for (const { owner } of rests) owner.forgetNumbers();
}

/**
 * @param {FrameResult} frame
 * @param {Watch} watch
 */
export function handOutBaselines(frame, watch) {
  const isTaken = (/** @type {number} */ id) => rests.some(({ owner }) => owner.faceId === id);
  for (const { owner, placed } of rests) {
    const numbers = owner.ids.size;
    const face = owner.follow(frame, isTaken);
    // The server keeps the baseline of someone who comes back under the same number.
    if (!face || owner.ids.size === numbers) continue;
    const message = `Face ${face.id} has been given the neutral face that you set.`;
    change(watch.session?.setBaseline(placed(face.box)), message);
  }
}

/** @param {View} view */
export function drawBaseline(view) {
  const { recording, model, face, watch } = view;
  if (face || !watch) dismiss(NOBODY);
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
  if (!frame || !face) return notify(NOBODY);
  const picture = await createImageBitmap(video);
  // The server takes a picture of exactly one face, and others may be in view without being followed.
  const only = { longestSide: Math.max(frame.width, frame.height), face: face.box };
  const placed = (/** @type {Box} */ at) => capture(picture, { ...only, at });
  const message = `Neutral face set. Face ${face.id} is now compared with it.`;
  if (!(await change(watch?.session?.setBaseline(placed(face.box)), message))) return;
  const others = rests.filter(({ owner }) => owner.faceId !== face.id);
  rests = [{ placed, owner: new Person(face, frame.faces) }, ...others];
}

/**
 * That of the face on show; with none in view, all of them.
 * @param {View} view
 */
async function forget({ face, chosenId, watch }) {
  button.focus();
  const faceId = face?.id ?? chosenId ?? undefined;
  if (!(await change(watch?.session?.forgetBaseline(faceId), "The neutral face is forgotten."))) return;
  rests = rests.filter(({ owner }) => faceId !== undefined && owner.faceId !== (face ? faceId : null));
}

/**
 * @param {Promise<unknown> | undefined} request
 * @param {string} success
 */
async function change(request, success) {
  try {
    await request;
    notify(success);
    return true;
  } catch (error) {
    warn(/** @type {Error} */ (error).message);
    return false;
  }
}
