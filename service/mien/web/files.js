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
/** By their first bytes: a GIF, an animated PNG, an MP4 that is no picture, Matroska and AVI. */
const VIDEO = /^(GIF8|.PNG((?!IDAT).){0,9999}acTL|.{4}ftyp(?!avi|he|m[is]f)|.E\xdf\xa3|RIFF.{4}AVI )/s;
/** JPEG, PNG, WebP, TIFF and HEIC. */
const PICTURE = /^(\xff\xd8|.PNG|RIFF.{4}WEBP|II\*\0|MM\0\*|.{4}ftyphe)/s;
/** Motion JPEG, or a photo that carries a preview. */
const SEVERAL_JPEGS = /^\xff\xd8.*\xff\xd9\0*\xff\xd8/s;
const UNREADABLE =
  "This cannot be read. It may be a folder, or have been moved or changed since it was chosen.";
const NOT_MEDIA = "It is not a picture or a video that can be read, or it is damaged.";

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
  const recording = await analyze({ file, choices, signal, show }, head);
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
 * The content decides the route. A file of no common kind is offered to both.
 * @param {Job} job
 * @param {string} head
 */
async function analyze(job, head) {
  if (VIDEO.test(head)) return analyzeVideo(job);
  if (PICTURE.test(head) && !SEVERAL_JPEGS.test(head)) return analyzeStill(job);
  let hasFrames = false;
  const show = (/** @type {Recording} */ recording) => {
    hasFrames = true;
    job.show(recording);
  };
  try {
    return await analyzeVideo({ ...job, show });
  } catch (error) {
    if (hasFrames || !hasCode(error, "invalid_video")) throw error;
  }
  return analyzeStill(job).catch((error) => {
    // The routes' own words for a file of no kind that they know are meant for programmers.
    const isRefused = hasCode(error, "invalid_image") || hasCode(error, "too_large");
    throw isRefused && !PICTURE.test(head) ? new Error(NOT_MEDIA) : error;
  });
}

/** @type {(error: unknown, code: string) => boolean} */
const hasCode = (error, code) => error instanceof MienError && error.code === code;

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
