// The page's state, and what the stage says in each.

import { byId, setText } from "./dom.js";
import { warn } from "./notices.js";

export const video = byId("video", HTMLVideoElement);
export const still = byId("still", HTMLImageElement);
export const animation = byId("animation", HTMLCanvasElement);

/** @typedef {{ status?: string, title?: string, text?: string, locked?: boolean, busy?: boolean, alarm?: boolean }} State */

/**
 * A state with a title covers the picture. An alarm also gets a notice if the picture is scrolled out of sight.
 * @satisfies {Record<string, State>}
 */
const STATES = {
  loading: { status: "Loading", title: "Loading…", locked: true },
  offline: { status: "Offline", title: "The server is not available", locked: true, alarm: true },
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
  connecting: { status: "Connecting", text: "Waiting for the server…", busy: true },
  live: { status: "Live", busy: true },
  reconnecting: { status: "Reconnecting", busy: true, alarm: true },
  paused: { status: "No picture", busy: true, alarm: true },
  stopped: {
    status: "Stopped",
    title: "The camera is off",
    text: "Its results stay on this page until you discard them or leave.",
  },
  "no-camera": { status: "No camera", title: "The camera is not available", alarm: true },
  analyzing: { status: "Analysing", busy: true },
  video: {},
  still: {},
  failed: { status: "Failed", title: "That did not work", alarm: true },
};

/** @type {State} */
let current = {};
let dismissAlarm = () => {};

export const state = () => document.body.dataset.state;
export const isBusy = () => Boolean(current.busy);
export const isLocked = () => Boolean(current.locked);

/**
 * @param {keyof typeof STATES} name
 * @param {State} [particulars]
 */
export function setState(name, particulars) {
  const before = current;
  current = { ...STATES[name], ...particulars };
  if (name === state() && JSON.stringify(current) === JSON.stringify(before)) return;
  document.body.dataset.state = name;
  setText(byId("status"), current.status ?? "");
  setText(byId("curtain-title"), current.title ?? "");
  setText(byId("curtain-text"), current.text ?? "");
  setText(byId("camera"), current.busy ? "Stop" : "Start camera");
  byId("curtain").hidden = !current.title;
  for (const id of ["camera", "open", "choices"]) byId(id, HTMLButtonElement).disabled = isLocked();
  showHint("");
  dismissAlarm();
  if (current.alarm && !isOnScreen(byId(current.title ? "curtain-text" : "hint")))
    dismissAlarm = warn([current.title, current.text].filter(Boolean).join(". "));
}

/** @param {HTMLElement} part */
function isOnScreen(part) {
  const { top, bottom } = part.getBoundingClientRect();
  return top >= 0 && bottom <= innerHeight;
}

/**
 * A line over the picture. The state's own text comes before any remark on the face.
 * @param {string} text
 */
export function showHint(text) {
  setText(byId("hint"), current.title ? "" : (current.text ?? text));
}

/** @param {HTMLElement} [media] */
export function showMedia(media, { mirrored = false } = {}) {
  for (const each of [video, still, animation]) each.hidden = each !== media;
  byId("picture").classList.toggle("mirrored", mirrored);
}

/**
 * Without a share, the bar shows only that work is going on.
 * @param {string} text
 */
export function showProgress(text, share = 0) {
  setText(byId("progress-text"), text);
  if (share > 0 && Number.isFinite(share)) byId("progress", HTMLProgressElement).value = share;
  else byId("progress").removeAttribute("value");
}
