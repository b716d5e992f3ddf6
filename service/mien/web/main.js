// Connects the controls to the one task that runs at a time: the camera, a file, or waiting for either.
// A file becomes that task only with its first result, so one that is refused changes nothing.

import { CameraError, closeCamera, watchCamera } from "./camera.js";
import { MienError } from "./client/index.js";
import * as dashboard from "./dashboard.js";
import { byId, element, onFirstClick } from "./dom.js";
import { readFile } from "./files.js";
import { notify, retireNotices, warn } from "./notices.js";
import { Recording } from "./recording.js";
import { client, hasKey, loadModel, useKey } from "./server.js";
import { isBusy, isLocked, setState, state } from "./stage.js";
import { followedGestures, setUpGestures, teach } from "./teaching.js";

/** @typedef {(choices: import("./server.js").Choices, signal: AbortSignal) => Promise<void>} Task */

const [modelChoice, facesChoice] = [byId("model", HTMLSelectElement), byId("max-faces", HTMLSelectElement)];
const [keyField, fileField] = [byId("key", HTMLInputElement), byId("file", HTMLInputElement)];
const areaChoice = byId("area", HTMLInputElement);
const inVideos = byId("in-videos", HTMLInputElement);

/** Of the picture. It gives one of three people room to lean. */
const AREA_WIDTH = 0.34;

/** What the list of models says of each that is shipped. */
const ABOUT_MODELS = new Map([
  ["default", "Most accurate"],
  ["lbp", "Research: by skin texture"],
  ["daf", "Research: by change from rest"],
]);

let running = new AbortController();
/**
 * Does the task again, as the controls are now set.
 * @type {(() => void) | undefined}
 */
let repeat;
/**
 * Files of which the server has said nothing yet, oldest first.
 * @type {Map<File, AbortController>}
 */
const uploads = new Map();

/** @returns {import("./server.js").Choices} */
function readChoices() {
  return {
    model: modelChoice.value,
    points: byId("points", HTMLInputElement).checked,
    gestures: followedGestures(),
    ...(facesChoice.value ? { max_faces: Number(facesChoice.value) } : {}),
    ...(areaChoice.checked ? { area: areaChoice.value } : {}),
  };
}

/**
 * Ends the task that is running, and makes `next` control the one that follows.
 * @param {AbortController} next
 * @param {() => void} again
 */
function replaceTask(next, again) {
  running.abort();
  [running, repeat] = [next, again];
  retireNotices();
}

/** @param {Task} task */
async function run(task) {
  replaceTask(new AbortController(), () => run(task));
  const { signal } = running;
  try {
    await task(readChoices(), signal);
  } catch (error) {
    if (!signal.aborted) fail(/** @type {Error} */ (error));
  }
}

/** @param {File} file */
async function upload(file) {
  uploads.get(file)?.abort();
  const own = new AbortController();
  const { signal } = own;
  uploads.set(file, own);
  const offer = { name: "Cancel", act: () => own.abort() };
  const dismissNotice = notify(`Sending ${file.name}…`, { stays: true, offer });
  const unlist = () => {
    dismissNotice();
    if (uploads.get(file) === own) uploads.delete(file);
  };
  signal.addEventListener("abort", unlist);
  const takeOver = () => {
    cancelUploads(file);
    unlist();
    replaceTask(own, () => upload(file));
    closeCamera();
  };
  // Unless asked, a file is read as the command line reads it, and so gets the same CSV.
  const choices = { ...readChoices(), ...(inVideos.checked ? {} : { gestures: [] }) };
  try {
    await readFile({ file, choices, signal, takeOver });
  } catch (thrown) {
    const error = /** @type {Error} */ (thrown);
    if (signal.aborted) return;
    unlist();
    if (running === own || needsKey(error)) fail(error);
    else warn(`${file.name} was not read. ${error.message}`);
  }
}

/** @param {File} [later] Only those that came before this one. */
function cancelUploads(later) {
  for (const [file, controller] of uploads) {
    if (file === later) return;
    controller.abort();
  }
}

function applyChoices() {
  byId("area-choice").hidden = !areaChoice.checked;
  const waiting = [...uploads.keys()];
  cancelUploads();
  repeat?.();
  for (const file of waiting) upload(file);
}

/** From here on, changing the model must not turn the camera on again. */
function halt() {
  running.abort();
  repeat = undefined;
  cancelUploads();
  closeCamera();
}

/** @param {Error} error */
const needsKey = (error) => error instanceof MienError && error.status === 401;

/** @param {Error} error */
function fail(error) {
  halt();
  if (needsKey(error)) {
    const text = hasKey
      ? "That key was not accepted."
      : "It is kept only until you close or reload this tab.";
    setState("key", { text });
    keyField.focus();
  } else if (error instanceof CameraError) {
    setState("no-camera", { text: `${error.message} You can still open a file.` });
  } else if (state() === "analyzing") {
    const title = `${dashboard.currentView().recording.name} was read only in part`;
    setState("failed", { title, text: `${error.message} The results up to there are kept.` });
  } else {
    setState(isLocked() ? "offline" : "failed", { text: error.message });
  }
}

/** @type {Task} */
async function standBy(choices, signal) {
  const model = await loadModel(choices, signal);
  if (!dashboard.hasResults()) dashboard.begin(new Recording(model, "camera", "camera", choices));
  setState("idle");
}

/** @type {Task} */
async function connect(choices, signal) {
  const wasAsked = state() !== "loading";
  setUpGestures(await client.presets({ signal }), applyGestures);
  const names = (await client.models({ signal })).map(({ name }) => name);
  const groups = [...Map.groupBy(names, (name) => ABOUT_MODELS.get(name) ?? "Your own")].map(
    ([label, group]) =>
      element("optgroup", { label }, ...group.map((value) => element("option", { value }, value))),
  );
  modelChoice.replaceChildren(...groups);
  modelChoice.value = [choices.model, "default"].find((name) => names.includes(name)) ?? names[0];
  await standBy(readChoices(), signal);
  repeat = () => run(standBy);
  if (wasAsked) byId("camera").focus();
}

/** @param {File[]} files */
function open(files) {
  const [file] = files;
  if (!file || isLocked()) return;
  if (files.length > 1) notify(`One file is read at a time: this is ${file.name}.`);
  upload(file);
}

const isVideo = () => state() === "video" || state() === "analyzing";

function applyGestures() {
  if (state() !== "still" && (!isVideo() || inVideos.checked)) applyChoices();
}

byId("camera").onclick = onFirstClick(() => {
  if (!isBusy()) {
    cancelUploads();
    return run(watchCamera);
  }
  const wasLive = state() !== "analyzing" && state() !== "starting";
  halt();
  retireNotices();
  setState(wasLive ? "stopped" : "idle");
});
byId("choices").onchange = applyChoices;
// Someone who is not followed has no box to click, so the click itself says where they are.
byId("picture").onclick = ({ target, clientX }) => {
  const { frame } = dashboard.currentView();
  const isOnBox = target instanceof Element && target.closest(".box");
  if (isOnBox || !repeat || !(frame?.faces_ignored || areaChoice.checked)) return;
  const picture = byId("picture");
  const { left, width } = picture.getBoundingClientRect();
  const across = Math.abs(Number(picture.classList.contains("mirrored")) - (clientX - left) / width);
  const x = Math.min(Math.max(across - AREA_WIDTH / 2, 0), 1 - AREA_WIDTH);
  Object.assign(areaChoice, { checked: true, value: `${x.toFixed(2)} 0 ${AREA_WIDTH} 1` });
  notify("Only the person there is followed now.");
  applyChoices();
};
inVideos.onchange = () => isVideo() && applyChoices();
byId("teach").onsubmit = (event) => {
  event.preventDefault();
  teach(running.signal);
};
byId("retry").onclick = () => run(connect);
byId("key-form").onsubmit = (event) => {
  event.preventDefault();
  useKey(keyField.value.trim());
  keyField.value = "";
  run(connect);
};

byId("open").onclick = () => fileField.click();
fileField.onchange = () => {
  open([...(fileField.files ?? [])]);
  // Otherwise choosing the same file again would not count as a change.
  fileField.value = "";
};
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.toggle(
    "dragging",
    !isLocked() && Boolean(event.dataTransfer?.types.includes("Files")),
  );
};
document.ondragleave = (event) => {
  if (!event.relatedTarget) document.body.classList.remove("dragging");
};
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  const entry = event.dataTransfer?.items[0]?.webkitGetAsEntry();
  if (entry?.isDirectory)
    warn(`${entry.name} is a folder. Drop one picture or video; mien analyze reads folders.`);
  else open([...(event.dataTransfer?.files ?? [])]);
};

setState("loading");
run(connect);
