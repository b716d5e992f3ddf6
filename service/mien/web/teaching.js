// Teaches a gesture from the camera, and keeps those taught in the browser until they are removed.

import { currentView } from "./dashboard.js";
import { byId, element, onFirstClick, setText, syncChildren } from "./dom.js";
import { inWords } from "./format.js";
import { notify, warn } from "./notices.js";
import { client } from "./server.js";

/** @import { Gesture, Preset, PresetName } from "./client/index.js" */

/** Time to read a prompt and to change one's face. */
const GET_READY_MS = 1800;
const PICTURES = 5;
const HELD_EVERY_MS = 200;
const MOVING_EVERY_MS = 800;
/** The server's limit for a session, presets included. */
export const MAX_GESTURES = 32;
/** The server's rule, checked here so that nobody poses for nothing. Many scripts need marks and joiners. */
const LETTER = String.raw`\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}`;
export const GESTURE_NAME = new RegExp(`^[${LETTER}][${LETTER} -]{0,39}$`, "u");
/** Servers under different prefixes of one site share a storage. */
const STORAGE_KEY = `mien gestures ${location.pathname.replace(/\/$/, "")}`;
/**
 * The server speaks of the lists in a request, and the user knows only the prompts. All these refusals have the
 * code `invalid_request`, so only their words tell them apart.
 * @type {[RegExp, string][]}
 */
const REWORDINGS = [
  [/^rest\S*: it cannot be told.*/, "Your relaxed face looked too much like it. Make it more clearly."],
  [
    /^others\S*: it cannot be told.*/,
    "One of the other faces looked too much like it. Make it more clearly.",
  ],
  [/^examples: they cannot be told from rest/, "It looked too much like your relaxed face"],
  [/^examples: most of them.*/, "Your face kept changing. Hold the gesture until the bar is full."],
  [/^\w+(\[\d+\])?: The picture holds several.*/, "Another face was too close to yours."],
  [/^\w+(\[\d+\])?: (the )?/i, "The "],
];

/** @type {PresetName[]} */
let presets = [];
/** @type {Gesture[]} */
let taught = [];
let onChange = () => {};

/**
 * @param {Preset[]} offered
 * @param {() => void} listener Is called when the user adds or removes one.
 */
export function setUpGestures(offered, listener) {
  [presets, onChange] = [offered.map(({ name }) => name), listener];
  recall();
}

/** For the option `gestures`. A newer server may have a preset with a taught name, or leave less room. */
export const followedGestures = () =>
  [...presets, ...taught.filter(({ name }) => !isAmong(presets, name))].slice(0, MAX_GESTURES);

/**
 * Tells the user how it went.
 * @param {AbortSignal} signal
 */
export async function teach(signal) {
  const [field, controls] = [byId("gesture-name", HTMLInputElement), byId("lesson", HTMLFieldSetElement)];
  const name = field.value.trim().normalize();
  const objection =
    objectionTo(name) ?? (currentView().watch ? undefined : "Start the camera to teach a gesture.");
  if (objection) return notify(objection);
  const focused = /** @type {HTMLElement | null} */ (document.activeElement);
  controls.disabled = true;
  try {
    const { frame, face, choose } = currentView();
    // Otherwise the panels could go to someone else in the new session.
    if (face && frame && frame.faces.length > 1) choose(face.id);
    byId("stage").scrollIntoView({ block: "nearest" });
    const rest = await photograph("Relax your face", HELD_EVERY_MS, signal);
    const examples = await photograph(`Now make “${name}”, and hold it`, HELD_EVERY_MS, signal);
    const others = byId("with-others", HTMLInputElement).checked
      ? await photograph("Now make other faces, which must not count", MOVING_EVERY_MS, signal)
      : [];
    const gesture = await client.teachGesture({ name, rest, examples, others }, { signal });
    field.value = "";
    notify(`“${name}” is learnt. It lights up under Gestures when you make it.`);
    keep([...taught, gesture]);
  } catch (error) {
    const cause = signal.aborted ? "The lesson was broken off." : reworded(/** @type {Error} */ (error));
    warn(`“${name}” was not learnt. ${cause}`);
  } finally {
    controls.disabled = false;
    if ([document.body, focused].includes(/** @type {HTMLElement} */ (document.activeElement)))
      focused?.focus({ preventScroll: true });
    setText(byId("prompt"), "");
  }
}

/** @param {string} name */
function objectionTo(name) {
  if (!GESTURE_NAME.test(name)) return "A gesture's name has up to 40 letters, digits, spaces and hyphens.";
  if (isAmong(presets, name)) return `“${name}” is built in. Give your gesture another name.`;
  const names = taught.map((gesture) => gesture.name);
  if (isAmong(names, name))
    return `You have taught “${name}” already. Remove it first, or choose another name.`;
  if (presets.length + taught.length >= MAX_GESTURES)
    return `There is room for ${MAX_GESTURES - presets.length} gestures of your own. Remove one first.`;
  return undefined;
}

/**
 * By how they read on the page.
 * @type {(names: string[], name: string) => boolean}
 */
const isAmong = (names, name) =>
  names.some((each) => inWords(each).toLowerCase() === inWords(name).toLowerCase());

/** @param {Error & { code?: string }} error */
function reworded({ code, message }) {
  if (code === "no_face") return "Your face was out of view for a moment.";
  const rewording = REWORDINGS.find(([pattern]) => pattern.test(message));
  return rewording ? message.replace(...rewording) : message;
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
    if (!watch || !face) throw new Error("No face was in view. Face the camera, and try again.");
    pictures.push(watch.capture(face));
  }
  return pictures;
}

/** @param {Gesture[]} gestures */
function keep(gestures) {
  taught = gestures;
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(taught));
  } catch {
    warn("This browser lets the page store nothing, so your gestures last only until you leave.");
  }
  syncChildren(byId("taught"), taught, createRow);
  onChange();
}

function recall() {
  try {
    taught = JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "[]");
  } catch {
    // With storage forbidden, there are only those of this visit.
  }
  syncChildren(byId("taught"), taught, createRow);
}

/** @param {Gesture} gesture */
function createRow(gesture) {
  const { name } = gesture;
  const text = element("input", {
    value: JSON.stringify(gesture),
    readOnly: true,
    ariaLabel: `Definition of ${name}`,
  });
  const copy = async () => {
    text.select();
    try {
      await navigator.clipboard.writeText(text.value);
      notify("The definition is copied, for the option “gestures” in a program of your own.");
    } catch {
      notify("This browser keeps the page from the clipboard. The definition is selected for you to copy.");
    }
  };
  const restore = () => {
    const objection = objectionTo(name);
    if (objection) notify(objection);
    else keep([...taught, gesture]);
  };
  const remove = () => {
    byId("taught").focus({ preventScroll: true });
    notify(`“${name}” is removed.`, { offer: { name: "Undo", act: restore } });
    keep(taught.filter((each) => each !== gesture));
  };
  return element(
    "li",
    {},
    element("span", { className: "name", title: name }, name),
    text,
    element("button", { onclick: copy, ariaLabel: `Copy ${name}` }, "Copy"),
    element("button", { onclick: onFirstClick(remove), ariaLabel: `Remove ${name}` }, "Remove"),
  );
}

// Or this tab would write its own list over what another has taught.
addEventListener("storage", ({ key }) => key === STORAGE_KEY && recall());
