// Connects the controls to the one task that runs at a time: the camera, a file, or waiting for either.

import { dropBaselines } from "./baseline.js";
import { CameraError } from "./camera.js";
import { MienError } from "./client/index.js";
import * as dashboard from "./dashboard.js";
import { byId, element } from "./dom.js";
import { readFile } from "./files.js";
import { watchCamera } from "./live.js";
import { loadModel } from "./models.js";
import { Recording } from "./recording.js";
import { client, hasKey, useKey } from "./server.js";
import { isBusy, isLocked, notify, setState, state } from "./stage.js";
import { gesturesWith, teach } from "./teaching.js";

/** @typedef {(choices: import("./models.js").Choices, signal: AbortSignal) => Promise<void>} Task */

const [modelChoice, facesChoice] = [byId("model", HTMLSelectElement), byId("max-faces", HTMLSelectElement)];
const [keyField, fileField] = [byId("key", HTMLInputElement), byId("file", HTMLInputElement)];
const areaChoice = byId("area", HTMLInputElement);
const inVideos = byId("in-videos", HTMLInputElement);

/** Of the picture. It gives one of three people room to lean. */
const AREA_WIDTH = 0.34;

let running = new AbortController();
/** @type {Task | null} */
let repeatOnChange = standBy;
/** @type {import("./client/index.js").PresetName[]} */
let presets = [];

/** @param {Task} task */
async function run(task) {
  running.abort();
  running = new AbortController();
  const { signal } = running;
  repeatOnChange = task;
  notify("");
  if (task !== watchCamera) dropBaselines();
  const choices = {
    model: modelChoice.value,
    points: byId("points", HTMLInputElement).checked,
    gestures: gesturesWith(presets),
    ...(facesChoice.value ? { max_faces: Number(facesChoice.value) } : {}),
    ...(areaChoice.checked ? { area: areaChoice.value } : {}),
  };
  try {
    await task(choices, signal);
  } catch (error) {
    if (!signal.aborted) fail(/** @type {Error} */ (error));
  }
}

/** From here on, changing the model must not turn the camera on again. */
function halt() {
  running.abort();
  repeatOnChange = null;
  dropBaselines();
}

/** @param {Error} error */
function fail(error) {
  halt();
  if (error instanceof MienError && error.status === 401) {
    const text = hasKey
      ? "That key was not accepted."
      : "It is kept only until you close or reload this tab.";
    setState("key", { text });
    keyField.focus();
  } else if (error instanceof CameraError) {
    setState("no-camera", { text: `${error.message} You can still open a file.` });
  } else if (state() === "analyzing") {
    setState("failed", { title: `${byId("curtain-title").textContent} was not read`, text: error.message });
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
  presets = (await client.presets({ signal })).map(({ name }) => name);
  const names = (await client.models({ signal })).map(({ name }) => name);
  modelChoice.replaceChildren(...names.map((name) => element("option", { value: name }, name)));
  modelChoice.value = [choices.model, "default"].find((name) => names.includes(name)) ?? names[0];
  await standBy({ ...choices, model: modelChoice.value, gestures: gesturesWith(presets) }, signal);
  repeatOnChange = standBy;
  if (wasAsked) byId("camera").focus();
}

/** @param {File[]} files */
function open(files) {
  const [file] = files;
  if (!file || isLocked()) return;
  // Unless asked, a file is read as the command line reads it, and so gets the same CSV.
  run((choices, signal) => readFile(file, inVideos.checked ? choices : { ...choices, gestures: [] }, signal));
  if (files.length > 1) notify(`One file is read at a time: this is ${file.name}.`);
}

byId("camera").onclick = ({ detail: clicks }) => {
  // The first click of a double one has turned Stop into Start, or Start into Stop.
  if (clicks > 1) return;
  if (!isBusy()) return run(watchCamera);
  const wasLive = state() !== "analyzing" && state() !== "starting";
  halt();
  notify("");
  setState(wasLive ? "stopped" : "idle");
};
byId("choices").onchange = () => {
  byId("area-choice").hidden = !areaChoice.checked;
  if (repeatOnChange) run(repeatOnChange);
};
// Someone who is not followed has no box to click, so the click itself says where they are.
byId("picture").onclick = ({ target, clientX }) => {
  const { frame } = dashboard.currentView();
  const isOnBox = target instanceof Element && target.closest(".box");
  if (isOnBox || !repeatOnChange || !(frame?.faces_ignored || areaChoice.checked)) return;
  const picture = byId("picture");
  const { left, width } = picture.getBoundingClientRect();
  const across = Math.abs(Number(picture.classList.contains("mirrored")) - (clientX - left) / width);
  const x = Math.min(Math.max(across - AREA_WIDTH / 2, 0), 1 - AREA_WIDTH);
  Object.assign(areaChoice, { checked: true, value: `${x.toFixed(2)} 0 ${AREA_WIDTH} 1` });
  byId("area-choice").hidden = false;
  run(repeatOnChange);
  notify("Only the person there is followed now. What came before is under Earlier results.");
};
inVideos.onchange = () => state() === "video" && repeatOnChange && run(repeatOnChange);
byId("teach").onsubmit = async (event) => {
  event.preventDefault();
  if (!(await teach(running.signal))) return;
  run(watchCamera);
  notify("The gesture is learnt, and a new session follows it. Its definition is under Gestures.");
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
    notify(`${entry.name} is a folder. Drop one picture or video; mien analyze reads folders.`);
  else open([...(event.dataTransfer?.files ?? [])]);
};

setState("loading");
run(connect);
