// Connects the controls to the one task that runs at a time: the camera, a file, or waiting for either.

import { hasKey, useKey } from "./api.js";
import { CameraError } from "./camera.js";
import * as dashboard from "./dashboard.js";
import { byId, element } from "./dom.js";
import { readFile } from "./files.js";
import { watchCamera } from "./live.js";
import { listModels, loadModel } from "./models.js";
import { Recording } from "./recording.js";
import { isBusy, isLocked, notify, setState, state } from "./stage.js";

const [modelChoice, facesChoice] = [byId("model"), byId("max-faces")];

let running = new AbortController();
let repeatOnChange = standBy;

async function run(task) {
  running.abort();
  const { signal } = (running = new AbortController());
  repeatOnChange = task;
  notify("");
  try {
    await task(
      { model: modelChoice.value, ...(facesChoice.value && { max_faces: Number(facesChoice.value) }) },
      signal,
    );
  } catch (error) {
    if (!signal.aborted) fail(error);
  }
}

/** From here on, changing the model must not turn the camera on again. */
function halt() {
  running.abort();
  repeatOnChange = null;
}

function fail(error) {
  halt();
  if (error.status === 401) {
    const text = hasKey()
      ? "That key was not accepted."
      : "It is kept only until you close or reload this tab.";
    setState("key", { text });
    byId("key").focus();
  } else if (error instanceof CameraError) {
    setState("no-camera", { text: `${error.message} You can still open a file.` });
  } else {
    setState(isLocked() ? "offline" : "failed", { text: error.message });
  }
}

async function standBy({ model }, signal) {
  dashboard.begin(new Recording(await loadModel(model, signal), "camera", "camera"));
  setState("idle");
}

async function connect({ model }, signal) {
  const wasAsked = state() !== "loading";
  const names = (await listModels(signal)).map(({ name }) => name);
  modelChoice.replaceChildren(...names.map((name) => element("option", { value: name }, name)));
  modelChoice.value = [model, "default", names[0]].find((name) => names.includes(name));
  await standBy({ model: modelChoice.value }, signal);
  repeatOnChange = standBy;
  if (wasAsked) byId("camera").focus();
}

function open(files) {
  const [file] = files;
  if (!file || isLocked()) return;
  run((options, signal) => readFile(file, options, signal));
  if (files.length > 1) notify(`One file is read at a time: this is ${file.name}.`);
}

byId("camera").onclick = () => {
  if (!isBusy()) return run(watchCamera);
  if (state() === "analyzing" || state() === "starting") return run(standBy);
  halt();
  notify("");
  return setState("stopped");
};
modelChoice.onchange = facesChoice.onchange = () => repeatOnChange && run(repeatOnChange);
byId("retry").onclick = () => run(connect);
byId("key-form").onsubmit = (event) => {
  event.preventDefault();
  useKey(byId("key").value.trim());
  event.target.reset();
  run(connect);
};

byId("open").onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => {
  open([...target.files]);
  // Otherwise choosing the same file again would not count as a change.
  target.value = "";
};
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.toggle("dragging", !isLocked() && event.dataTransfer.types.includes("Files"));
};
document.ondragleave = (event) => {
  if (!event.relatedTarget) document.body.classList.remove("dragging");
};
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  open([...event.dataTransfer.files]);
};

setState("loading");
run(connect);
