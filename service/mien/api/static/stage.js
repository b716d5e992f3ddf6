// The page's state, and what the stage says in each.

import { byId, element, setText } from "./dom.js";

export const [video, still] = [byId("video"), byId("still")];

// A state with a title covers the picture.
const STATES = {
  loading: { status: "Loading", title: "Loading…", locked: true },
  offline: { status: "Offline", title: "The server is not available", locked: true },
  key: { status: "Key needed", title: "This server needs an API key", locked: true },
  idle: {
    status: "Ready",
    title: "See expressions as they happen",
    text: "Start the camera, or drop a picture or a video here. Frames go to this server, which does not keep them.",
  },
  starting: {
    status: "Starting",
    title: "Starting the camera…",
    text: "Allow it if the browser asks.",
    busy: true,
  },
  live: { status: "Live", busy: true },
  reconnecting: { status: "Reconnecting", text: "The connection was lost. Reconnecting…", busy: true },
  stopped: {
    status: "Stopped",
    title: "The camera is off",
    text: "Its results stay here until you start again.",
  },
  "no-camera": { status: "No camera", title: "The camera is not available" },
  analyzing: { status: "Analysing", busy: true },
  video: {},
  still: {},
  failed: { status: "Failed", title: "That did not work" },
};

let current = STATES.loading;
let noticeTimer;

export const state = () => document.body.dataset.state;
export const isBusy = () => Boolean(current.busy);
export const isLocked = () => Boolean(current.locked);

export function setState(name, { title, text, status } = {}) {
  const usual = STATES[name];
  current = {
    ...usual,
    title: title ?? usual.title,
    text: text ?? usual.text,
    status: status ?? usual.status,
  };
  if (name === "live" && state() === "live") return;
  document.body.dataset.state = name;
  setText(byId("status"), current.status);
  setText(byId("curtain-title"), current.title ?? "");
  setText(byId("curtain-text"), current.text ?? "");
  setText(byId("camera"), current.busy ? "Stop" : "Start camera");
  byId("curtain").hidden = !current.title;
  for (const id of ["camera", "open", "model", "max-faces"]) byId(id).disabled = isLocked();
  showHint("");
}

/** A line over the picture. The state's own text comes before any remark on the face. */
export function showHint(text) {
  setText(byId("hint"), current.title ? "" : (current.text ?? text));
}

export function showMedia(media, { mirrored = false } = {}) {
  for (const each of [video, still]) each.hidden = each !== media;
  byId("picture").classList.toggle("mirrored", mirrored);
}

/** Without a share, the bar shows only that work is going on. */
export function showProgress(text, share) {
  setText(byId("progress-text"), text);
  if (share > 0 && Number.isFinite(share)) byId("progress").value = share;
  else byId("progress").removeAttribute("value");
}

/** Stays until the next one, or for `forMs`. */
export function notify(text, { action, forMs } = {}) {
  clearTimeout(noticeTimer);
  if (forMs) noticeTimer = setTimeout(() => notify(""), forMs);
  const offer = action
    ? [" ", element("button", { className: "link", onclick: action.run }, action.text)]
    : [];
  byId("notice").replaceChildren(...(text ? [text, ...offer] : []));
}
