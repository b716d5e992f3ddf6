// Follows the camera. Each session, the first and any that replaces a lost one, is a recording of its own.

import { handOutBaselines, releaseBaselines } from "./baseline.js";
import { openCamera } from "./camera.js";
import { MienError } from "./client/index.js";
import * as dashboard from "./dashboard.js";
import { loadModel } from "./models.js";
import { Recording } from "./recording.js";
import { client } from "./server.js";
import { notify, setState, showMedia, video } from "./stage.js";

/**
 * @import { Session, SessionOptions } from "./client/index.js"
 * @import { Choices, Model } from "./models.js"
 */

const SEVERAL_FACES = 8;
const SESSION_GONE =
  "The server no longer has that session, so a new one has begun. What came before is under Earlier results.";

/**
 * Never returns, but throws if the camera or the server will not go on.
 * @param {Choices} choices
 * @param {AbortSignal} signal
 */
export async function watchCamera(choices, signal) {
  setState("starting");
  const camera = await openCamera(video, signal);
  showMedia(video, { mirrored: true });
  setState("connecting");

  /** @type {Model} */
  let model;
  /** @type {Recording | undefined} */
  let recording;
  const newSession = async () => {
    // A server that has restarted may have another build of it.
    model = await loadModel(choices, signal);
    return createSession({ max_faces: SEVERAL_FACES, ...choices }, signal);
  };
  const watch = client.watch(video, { newSession, signal });
  watch.on("session", (session) => {
    if (recording?.frameCount) notify(SESSION_GONE);
    recording?.finish();
    recording = new Recording(model, "camera", "camera", session.options);
    releaseBaselines();
    dashboard.begin(recording);
    dashboard.offer({ watch }, signal);
  });
  watch.on("frame", (frame) => {
    setState("live");
    recording?.add(frame);
    handOutBaselines(frame, watch);
    dashboard.showNewest(watch.latencyMs);
  });
  watch.on("trouble", ({ message, endsSession }) => {
    setState("reconnecting", { text: endsSession ? "Starting a new session…" : `${message} Trying again…` });
  });

  // Nothing is lost if this fails: a session also expires by itself.
  const deleteSession = () => watch.session?.delete().catch(() => {});
  addEventListener("pagehide", deleteSession, { signal });
  signal.addEventListener("abort", () => {
    recording?.finish();
    deleteSession();
  });
  await Promise.race([camera.lost, new Promise((_, reject) => watch.on("error", reject))]);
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
