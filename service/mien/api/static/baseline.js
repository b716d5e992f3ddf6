// "Set my neutral face", and the line that says which baseline is in use.

import { request } from "./api.js";
import { byId, element, setText } from "./dom.js";
import { notify } from "./stage.js";

const BRIEFLY = { forMs: 10_000 };
const WORDING = {
  absent: "No neutral face yet",
  found: "Neutral face found automatically",
  given: "Neutral face set by you",
};

const button = byId("neutral");
const wording = element("span");
const forget = element(
  "button",
  { className: "link", hidden: true, ariaLabel: "Forget neutral faces" },
  "Forget",
);
byId("baseline").append(wording, forget);

let session = null;
let shown = {};

/** `{path, camera}` while a session is live, else null. */
export function offerBaseline(live) {
  session = live;
  drawBaseline(shown);
}

export function drawBaseline(view) {
  shown = view;
  const applies = view.recording?.model.labels.includes("neutral") && view.recording.kind !== "still";
  // It stays enabled without a face: a button that came and went with the face would drop the focus.
  button.disabled = !(session && applies);
  forget.hidden = !(session && view.face?.baseline === "given");
  setText(wording, applies && view.face ? WORDING[view.face.baseline] : "");
}

async function change(method, body, success) {
  try {
    await request(method, session.path, { body });
    notify(success, BRIEFLY);
  } catch (error) {
    notify(error.message);
  }
}

button.onclick = () => {
  const { frame, face } = shown;
  if (!face) return notify("No face is in view. Face the camera, relax, and try again.", BRIEFLY);
  // The server takes a picture of exactly one face.
  const others = frame.faces.filter((other) => other !== face).map((other) => other.box);
  const body = JSON.stringify({ image: session.camera.capture(others) });
  return change("POST", body, `Neutral face set. Face ${face.id} is now compared with it.`);
};

forget.onclick = () => {
  button.focus();
  return change("DELETE", null, "The neutral face is forgotten.");
};
