// Has the server read a picture or a video, and shows it with its results.

import { Problem, lostConnection, readLines, request, requestJson } from "./api.js";
import * as dashboard from "./dashboard.js";
import { clock } from "./format.js";
import { loadModel } from "./models.js";
import { playBack } from "./player.js";
import { Recording } from "./recording.js";
import { notify, setState, showMedia, showProgress, still, video } from "./stage.js";

// By name as well as type: many systems give these no type. A GIF may move, so it goes as a video.
const isStill = ({ type, name }) => /^image\/(?!gif)/.test(type) || /\.(hei[cf]|avif|p[bgp]m)$/i.test(name);

export async function readFile(file, options, signal) {
  setState("analyzing", { title: file.name });
  showProgress("Uploading…");
  const kind = isStill(file) ? "still" : "video";
  const recording = new Recording(await loadModel(options.model, signal), kind, file.name);
  const media = kind === "still" ? still : video;
  const opening = open(media, file, signal);
  await (kind === "still" ? analyzeStill : analyzeVideo)(file, recording, options, signal);
  const isVisible = await opening;
  signal.throwIfAborted();
  showMedia(isVisible ? media : null);
  if (!isVisible)
    notify("The page cannot display this format, so the results are shown without the picture.");
  setState(kind, { status: file.name });
  if (kind === "video") playBack(recording, isVisible ? video : null, signal);
  else dashboard.showNewest();
}

/** Whether the browser can show the file. */
function open(media, file, signal) {
  const address = URL.createObjectURL(file);
  media.src = address;
  signal.addEventListener("abort", () => {
    media.removeAttribute("src");
    media.load?.();
    URL.revokeObjectURL(address);
  });
  return new Promise((resolve) => {
    // A video whose sound alone can be decoded loads with no width.
    media.onload = media.onloadedmetadata = () => resolve(media.videoWidth !== 0);
    media.onerror = () => resolve(false);
  });
}

async function analyzeStill(file, recording, { model }, signal) {
  recording.add(
    await requestJson("POST", `v1/images?${new URLSearchParams({ model })}`, { body: file, signal }),
  );
  dashboard.begin(recording);
}

async function analyzeVideo(file, recording, options, signal) {
  const headers = { Accept: "application/x-ndjson" };
  const response = await request("POST", `v1/videos?${new URLSearchParams(options)}`, {
    body: file,
    headers,
    signal,
  });
  // Not before now, so that a file which the server refuses does not cost the results on show.
  dashboard.begin(recording);
  for await (const lines of readLines(response)) {
    signal.throwIfAborted();
    for (const line of lines) {
      if (line.error) throw new Problem(line.error);
      if (line.summary) recording.summary = line.summary;
      else recording.add(line);
    }
    const done = `${recording.frames.length.toLocaleString()} frames, up to ${clock(recording.endMs)}`;
    showProgress(done, recording.endMs / 1000 / video.duration);
    dashboard.showNewest();
  }
  if (!recording.summary) throw lostConnection();
}
