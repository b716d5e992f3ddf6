// Has the server read a picture or a video, and shows it with its results.

import { MienError } from "./client/index.js";
import * as dashboard from "./dashboard.js";
import { clock, counted } from "./format.js";
import { beginMedia } from "./media.js";
import { warn } from "./notices.js";
import { playBack } from "./player.js";
import { Recording } from "./recording.js";
import { client, loadModel } from "./server.js";
import { setState, showMedia, showProgress, video } from "./stage.js";

/**
 * @import { Choices } from "./server.js"
 * @typedef {object} Reading
 * @property {File} file
 * @property {Choices} choices
 * @property {AbortSignal} signal
 * @property {() => void} takeOver Clears the stage. It is not called for a file that the server refuses.
 * @typedef {Omit<Reading, "takeOver"> & { show: (recording: Recording) => void }} Job
 */

const HEAD_BYTES = 2 ** 20;
const PLAIN_PICTURE = /^(\xff\xd8|.PNG|RIFF.{4}WEBP)/s;
/** An animated PNG or WebP, or one JPEG after another. The route for pictures would read only the first. */
const MOVES = /acTL|ANIM|\xff\xd9\xff\xd8/;
const UNREADABLE =
  "This cannot be read. It may be a folder, or have been moved or changed since it was chosen.";
/** Each route has its own words for a file of no kind that it knows, and they are meant for programmers. */
const UNKNOWN_KIND = /^This is not (a video|an image)/;

/** @param {Reading} reading */
export async function readFile({ file, choices, signal, takeOver }) {
  const head = await readHead(file);
  /** @type {ReturnType<typeof beginMedia> | undefined} */
  let finishMedia;
  const show = (/** @type {Recording} */ recording) => {
    takeOver();
    setState("analyzing", { title: file.name });
    finishMedia = beginMedia(file, recording, signal);
    dashboard.begin(recording);
  };
  const seemsStill = PLAIN_PICTURE.test(head) && !MOVES.test(head);
  const recording = await analyze({ file, choices, signal, show }, seemsStill).catch((error) => {
    throw UNKNOWN_KIND.test(error.message)
      ? new Error("It is not a picture or a video, or it is damaged.")
      : error;
  });
  const media = await finishMedia?.();
  signal.throwIfAborted();
  showMedia(media?.element);
  setState(recording.kind === "still" ? "still" : "video", { status: file.name });
  if (!recording.summary.faces.length && recording.kind === "video") warn("No face was found in this video.");
  else if (!media) warn("The page cannot display this format, so the results are shown without the picture.");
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
async function analyzeStill({ file, choices, signal, show }) {
  const model = await loadModel({ ...choices, gestures: [] }, signal);
  const options = { model: choices.model, points: choices.points };
  const recording = new Recording(model, "still", file.name, options);
  recording.add(await client.image(file, options, { signal }));
  show(recording);
  return recording;
}

/** @param {Job} job */
async function analyzeVideo({ file, choices, signal, show }) {
  const recording = new Recording(await loadModel(choices, signal), "video", file.name, choices);
  try {
    const { frames: _, ...summary } = await client.video(file, choices, {
      signal,
      onFrame(frame) {
        if (!recording.frameCount) show(recording);
        recording.add(frame);
        const done = `${counted(recording.frameCount, "frame")}, up to ${clock(recording.endMs)}`;
        showProgress(done, recording.endMs / 1000 / video.duration);
        dashboard.showNewest();
      },
    });
    recording.finish(summary);
    return recording;
  } catch (error) {
    recording.finish();
    dashboard.redraw();
    throw error;
  }
}
