// Follows the camera through a session, and through a new one whenever the server has lost it.

import { request, requestJson } from "./api.js";
import { offerBaseline } from "./baseline.js";
import { Camera } from "./camera.js";
import * as dashboard from "./dashboard.js";
import { downloadJson } from "./download.js";
import { loadModel } from "./models.js";
import { Recording } from "./recording.js";
import { notify, setState, showMedia, video } from "./stage.js";
import { FrameStream, waitToRetry } from "./stream.js";

const SEVERAL_FACES = 8;
const SUMMARY_EVERY_MS = 1000;
const SESSION_GONE =
  "The server no longer has that session, so a new one begins. Its verdict and neutral face start afresh.";

export async function watchCamera(options, signal) {
  setState("starting");
  const camera = new Camera(video);
  await camera.open(signal);
  showMedia(video, { mirrored: true });
  let stream = null;
  const follow = async () => {
    for (;;) {
      const { model, session } = await begin({ max_faces: SEVERAL_FACES, ...options }, signal);
      const recording = new Recording(model, "camera", "camera");
      stream = new FrameStream(session);
      await record(recording, `v1/sessions/${session.id}`, { stream, camera, signal });
      const save = { text: "Download the earlier results", run: () => downloadJson(recording) };
      notify(SESSION_GONE, { action: recording.frames.length > 0 && save });
      await waitToRetry(signal);
    }
  };
  await Promise.all([camera.run(() => stream?.offer(() => camera.capture()), signal), follow()]);
}

function showTrouble(problem) {
  setState("reconnecting", { text: problem.status ? `${problem.message} Trying again…` : undefined });
}

async function begin(options, signal) {
  for (;;) {
    try {
      const model = await loadModel(options.model, signal);
      return { model, session: await createSession(options, signal) };
    } catch (error) {
      if (!error.isPassing) throw error;
      showTrouble(error);
      await waitToRetry(signal);
    }
  }
}

/** Settles for fewer faces on a server whose limit is lower. */
function createSession(options, signal) {
  return requestJson("POST", "v1/sessions", { body: JSON.stringify(options), signal }).catch((error) => {
    if (error.status !== 422 || options.max_faces === 1) throw error;
    return createSession({ ...options, max_faces: options.max_faces - 1 }, signal);
  });
}

/** Until the session is gone or the user stops. */
async function record(recording, path, { stream, camera, signal }) {
  const summary = new SummaryFollower(recording, path);
  // Nothing is lost if this fails: a session also expires by itself.
  const forget = () => request("DELETE", path, { keepalive: true }).catch(() => {});
  const finish = () => summary.refresh().then(forget);
  signal.addEventListener("abort", finish);
  window.onpagehide = forget;
  dashboard.begin(recording);
  offerBaseline({ path: `${path}/baseline`, camera });
  try {
    await stream.run({
      signal,
      onTrouble: showTrouble,
      onResult(frame, latencyMs) {
        setState("live");
        recording.add(frame);
        summary.follow(frame);
        dashboard.showNewest(latencyMs);
      },
    });
    signal.removeEventListener("abort", finish);
    setState("reconnecting", { text: "Starting a new session…" });
  } finally {
    window.onpagehide = null;
    offerBaseline(null);
  }
}

/** Episodes come from the server's summary, since the events of a reply can be lost with a connection. */
class SummaryFollower {
  #lastSeq = -1;
  #askedAtMs = 0;
  #isStale = false;

  constructor(recording, path) {
    Object.assign(this, { recording, path });
  }

  follow(frame) {
    const episodes = this.recording.summary?.faces.flatMap((face) => face.episodes) ?? [];
    const missedReplies = frame.seq - frame.dropped > this.#lastSeq + 1;
    this.#lastSeq = frame.seq;
    // An open episode that proves too short goes without an event.
    this.#isStale ||= missedReplies || episodes.some((episode) => episode.end_ms === null);
    if (frame.events.length || (this.#isStale && frame.timestamp_ms - this.#askedAtMs > SUMMARY_EVERY_MS)) {
      this.#askedAtMs = frame.timestamp_ms;
      this.refresh();
    }
  }

  async refresh() {
    this.#isStale = false;
    try {
      const summary = await requestJson("GET", this.path);
      if (summary.frame_count >= (this.recording.summary?.frame_count ?? 0)) this.recording.summary = summary;
      dashboard.redraw();
    } catch {
      this.#isStale = true;
    }
  }
}
