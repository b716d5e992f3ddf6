// Opens the camera and follows it. Each session, the first and any that replaces one, is a recording of its own.

import { Account } from "./account.js";
import { dropBaselines, handOutBaselines, releaseBaselines } from "./baseline.js";
import { ignore } from "./client/connection.js";
import { MienError } from "./client/index.js";
import * as dashboard from "./dashboard.js";
import { warn } from "./notices.js";
import { Recording } from "./recording.js";
import { client, loadModel } from "./server.js";
import { setState, showMedia, video } from "./stage.js";

/**
 * @import { Session, SessionOptions } from "./client/index.js"
 * @import { Choices, Model } from "./server.js"
 */

const SEVERAL_FACES = 8;
const WANTED = { facingMode: "user", width: { ideal: 640 }, height: { ideal: 480 }, frameRate: { max: 30 } };
/** @type {Record<string, string>} */
const ADVICE = {
  NotAllowedError: "This page is not allowed to use the camera. Allow it in the browser's site settings.",
  NotFoundError: "No camera was found. Connect one and start again.",
  NotReadableError: "The camera would not start. Close any other program that is using it.",
};

export class CameraError extends Error {}

/**
 * It stays open from one session to the next, or some browsers would ask for permission at each change of an option.
 * @type {Promise<MediaStream> | undefined}
 */
let camera;

async function askForCamera() {
  if (!navigator.mediaDevices)
    throw new CameraError("Browsers offer the camera only over HTTPS or on localhost.");
  return navigator.mediaDevices.getUserMedia({ video: WANTED }).catch((error) => {
    throw new CameraError(ADVICE[error.name] ?? `The camera would not start: ${error.message}.`);
  });
}

/** Also if the browser is still asking for permission. */
export function closeCamera() {
  if (!camera) return;
  camera.then((media) => media.getVideoTracks()[0].stop(), ignore);
  camera = undefined;
  video.srcObject = null;
  dropBaselines();
  dashboard.dropChosen();
}

/**
 * Never returns, but throws if the camera or the server will not go on.
 * @param {Choices} choices
 * @param {AbortSignal} signal
 */
export async function watchCamera(choices, signal) {
  if (!video.srcObject) setState("starting");
  camera ??= askForCamera();
  const media = await camera;
  signal.throwIfAborted();
  if (video.srcObject !== media) video.srcObject = media;
  // This would wait for ever on a camera that gives no picture, which the watch reports.
  video.play().catch(ignore);
  showMedia(video, { mirrored: true });
  setState("connecting");

  /** @type {Model} */
  let model;
  /** @type {Recording | undefined} */
  let recording;
  /** @type {Account | undefined} */
  let account;
  const newSession = async () => {
    // A server that has restarted may have another build of it.
    model = await loadModel(choices, signal);
    return createSession({ max_faces: SEVERAL_FACES, ...choices }, signal);
  };
  const watch = client.watch(video, { newSession });
  watch.on("session", (session) => {
    if (recording?.frameCount) warn("The server no longer has that session, so a new one has begun.");
    recording?.finish();
    recording = new Recording(model, "camera", "camera", session.options);
    account = new Account(recording, session);
    releaseBaselines();
    dashboard.begin(recording);
    dashboard.offer({ watch }, signal);
  });
  watch.on("frame", (frame) => {
    account?.add(frame);
    if (signal.aborted) return;
    setState("live");
    handOutBaselines(frame, watch);
    dashboard.followChosen(frame);
    dashboard.showNewest(watch.latencyMs);
  });
  watch.on("trouble", ({ code, message, endsSession }) => {
    if (signal.aborted) return;
    if (code === "no_pictures" || code === "tab_hidden") setState("paused", { text: message });
    else
      setState("reconnecting", {
        text: endsSession ? "Starting a new session…" : `${message} Trying again…`,
      });
    dashboard.redraw();
  });

  // Nothing is lost if this fails: a session also expires by itself.
  const deleteSession = () => watch.session?.delete().catch(ignore);
  addEventListener("pagehide", deleteSession);
  signal.addEventListener("abort", async () => {
    await account?.finish(watch);
    watch.stop();
    removeEventListener("pagehide", deleteSession);
    deleteSession();
  });
  await new Promise((_, reject) => {
    const disconnected = () => reject(new CameraError("The camera was disconnected."));
    // The track's own event also comes while the watch is waiting for the server.
    media.getVideoTracks()[0].onended = disconnected;
    watch.on("trouble", ({ code }) => code === "camera_ended" && disconnected());
    watch.on("error", reject);
  });
}

/**
 * Settles for fewer faces on a server whose limit is lower.
 * @param {SessionOptions & { max_faces: number }} options
 * @param {AbortSignal} signal
 * @returns {Promise<Session>}
 */
function createSession(options, signal) {
  return client.session(options, { signal }).catch((error) => {
    if (!(error instanceof MienError && error.status === 422) || options.max_faces === 1) throw error;
    return createSession({ ...options, max_faces: options.max_faces - 1 }, signal);
  });
}
