// Lets the user choose which of several faces the panels show.

import { byId, element, hasChanged, syncChildren } from "../dom.js";

/** @param {import("../dashboard.js").View} view */
export function drawFaceChoice({ recording, frame, chosenId, choose }) {
  // A video offers all its faces throughout, so that the choices do not move during playback.
  const faces = recording.kind === "video" ? recording.summary.faces : (frame?.faces ?? []);
  const ids = new Set(faces.map(({ id }) => id));
  if (chosenId !== null) ids.add(chosenId);
  const group = byId("faces");
  group.hidden = ids.size < 2 && chosenId === null && !group.contains(document.activeElement);
  if (!hasChanged(group, [chosenId, ...ids])) return;
  const create = (/** @type {number | null} */ id) => {
    const radio = element("input", { type: "radio", name: "face", onchange: () => choose(id) });
    return element("label", {}, radio, id === null ? "Main face" : `Face ${id}`);
  };
  const choices = [null, ...[...ids].sort((a, b) => a - b)];
  for (const [id, choice] of syncChildren(byId("face-choices"), choices, create)) {
    /** @type {HTMLInputElement} */ (choice.control).checked = id === chosenId;
  }
}
