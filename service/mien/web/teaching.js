// Teaches a gesture from the camera, and lists those taught with their definitions.

import { currentView } from "./dashboard.js";
import { byId, element, setText, syncChildren } from "./dom.js";
import { client } from "./server.js";
import { BRIEFLY, notify } from "./stage.js";

/** @import { Gesture, PresetName } from "./client/index.js" */

/** Time to read a prompt and to change one's face. */
const GET_READY_MS = 1800;
const PICTURES = 5;
const HELD_EVERY_MS = 200;
const MOVING_EVERY_MS = 800;

/** @type {Map<string, Gesture>} */
const taught = new Map();

/**
 * For the option `gestures`. A taught one replaces the preset of its name.
 * @param {PresetName[]} presets
 */
export const gesturesWith = (presets) => [...presets.filter((name) => !taught.has(name)), ...taught.values()];

/**
 * Whether the server made a definition of it. If not, the user has been told why.
 * @param {AbortSignal} signal
 */
export async function teach(signal) {
  const [field, controls] = [byId("gesture-name", HTMLInputElement), byId("lesson", HTMLFieldSetElement)];
  const name = field.value.trim();
  controls.disabled = true;
  try {
    if (!currentView().watch) throw new Error("Start the camera to teach a gesture.");
    byId("stage").scrollIntoView({ block: "nearest" });
    const rest = await photograph("Relax your face", HELD_EVERY_MS, signal);
    const examples = await photograph(`Now make “${name}”, and hold it`, HELD_EVERY_MS, signal);
    const others = byId("with-others", HTMLInputElement).checked
      ? await photograph("Now make other faces, which must not count", MOVING_EVERY_MS, signal)
      : [];
    taught.set(name, await client.teachGesture({ name, rest, examples, others }, { signal }));
    field.value = "";
    list();
    return true;
  } catch (error) {
    if (!signal.aborted) notify(/** @type {Error} */ (error).message);
    return false;
  } finally {
    controls.disabled = false;
    setText(byId("prompt"), "");
  }
}

/**
 * Pictures of the face on show, alone.
 * @param {string} prompt
 * @param {number} everyMs
 * @param {AbortSignal} signal
 */
async function photograph(prompt, everyMs, signal) {
  setText(byId("prompt"), prompt);
  const pictures = [];
  while (pictures.length < PICTURES) {
    byId("prompt").style.setProperty("--value", `${pictures.length / (PICTURES - 1)}`);
    await new Promise((resolve) => setTimeout(resolve, pictures.length ? everyMs : GET_READY_MS));
    signal.throwIfAborted();
    const { watch, face } = currentView();
    if (!watch || !face) throw new Error("No face was in view. Face the camera, and teach it again.");
    pictures.push(watch.capture(face));
  }
  return pictures;
}

function list() {
  syncChildren(byId("taught"), [...taught.values()], (gesture) => {
    const value = JSON.stringify(gesture);
    const text = element("input", { value, readOnly: true, ariaLabel: `Definition of ${gesture.name}` });
    const copy = async () => {
      text.select();
      try {
        await navigator.clipboard.writeText(value);
        notify("The definition is copied. Give it to a session in the option gestures.", BRIEFLY);
      } catch {
        notify("This browser keeps the page from the clipboard. The definition is selected for you to copy.");
      }
    };
    return element(
      "li",
      {},
      text,
      element("button", { onclick: copy, ariaLabel: `Copy ${gesture.name}` }, "Copy"),
    );
  });
}
