// Has the server read a picture or a video, and shows it with its results.

import { MienError } from "./client/index.js";
import * as dashboard from "./dashboard.js";
import { clock, counted } from "./format.js";
import { beginMedia } from "./media.js";
import { loadModel } from "./models.js";
import { playBack } from "./player.js";
import { Recording } from "./recording.js";
import { client } from "./server.js";
import { notify, setState, showMedia, showProgress, video } from "./stage.js";

/**
 * @import { Choices } from "./models.js"
 * @typedef {{ file: File, choices: Choices, signal: AbortSignal }} Job
 */

const HEAD_BYTES = 2 ** 20;
const PLAIN_PICTURE = /^(\xff\xd8|.PNG|RIFF.{4}WEBP)/s;
/** An animated PNG or WebP, or one JPEG after another. The route for pictures would read only the first. */
const MOVES = /acTL|ANIM|\xff\xd9\xff\xd8/;
const UNREADABLE =
  "This cannot be read. It may be a folder, or have been moved or changed since it was chosen.";

/**
 * @param {File} file
 * @param {Choices} choices
 * @param {AbortSignal} signal
 */
export async function readFile(file, choices, signal) {
  setState("analyzing", { title: file.name });
  showProgress("Uploading…");
  const head = await readHead(file);
  const finishMedia = beginMedia(file, signal);
  const recording = await analyze({ file, choices, signal }, PLAIN_PICTURE.test(head) && !MOVES.test(head));
  const media = await finishMedia(recording);
  signal.throwIfAborted();
  showMedia(media?.element);
  setState(recording.kind === "still" ? "still" : "video", { status: file.name });
  if (!recording.summary.faces.length && recording.kind === "video")
    notify("No face was found in this video.");
  else if (!media)
    notify("The page cannot display this format, so the results are shown without the picture.");
  if (recording.kind === "video") playBack(recording, media, signal);
  else dashboard.showNewest();
}

/** @param {File} file */
async function readHead(file) {
  if (!file.size) throw new Error("It is empty, or a folder.");
  const reading = file.slice(0, HEAD_BYTES).arrayBuffer();
  return new TextDecoder("latin1").decode(await reading.catch(() => Promise.reject(new Error(UNREADABLE))));
}

/**
 * The server decides by the content: the wrong route's refusal names the right one. The guess saves asking twice.
 * @param {Job} job
 * @param {boolean} seemsStill
 */
function analyze(job, seemsStill) {
  const [first, second] = seemsStill ? [analyzeStill, analyzeVideo] : [analyzeVideo, analyzeStill];
  return first(job).catch((error) => {
    if (error instanceof MienError && error.message.includes(seemsStill ? "/v1/videos" : "/v1/images"))
      return second(job);
    throw error;
  });
}

/** @param {Job} job */
async function analyzeStill({ file, choices, signal }) {
  const model = await loadModel({ ...choices, gestures: [] }, signal);
  const options = { model: choices.model, points: choices.points };
  const recording = new Recording(model, "still", file.name, options);
  recording.add(await client.image(file, options, { signal }));
  dashboard.begin(recording);
  return recording;
}

/** @param {Job} job */
async function analyzeVideo({ file, choices, signal }) {
  const recording = new Recording(await loadModel(choices, signal), "video", file.name, choices);
  let goBack = () => {};
  try {
    const { frames: _, ...summary } = await client.video(file, choices, {
      signal,
      onFrame(frame) {
        // Not before now, so that a file which the server refuses leaves the results on show alone.
        if (!recording.frameCount) goBack = dashboard.begin(recording);
        recording.add(frame);
        const done = `${counted(recording.frameCount, "frame")}, up to ${clock(recording.endMs)}`;
        showProgress(done, recording.endMs / 1000 / video.duration);
        dashboard.showNewest();
      },
    });
    recording.finish(summary);
    return recording;
  } catch (error) {
    goBack();
    throw error;
  }
}
