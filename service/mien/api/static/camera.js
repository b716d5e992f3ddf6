// Opens the camera and takes pictures with it.

import { element } from "./dom.js";

const LONGEST_SIDE = 640;
const JPEG_QUALITY = 0.85;
const WANTED = { facingMode: "user", width: { ideal: 640 }, height: { ideal: 480 }, frameRate: { max: 30 } };
const ADVICE = {
  NotAllowedError: "This page is not allowed to use the camera. Allow it in the browser's site settings.",
  NotFoundError: "No camera was found. Connect one and start again.",
  NotReadableError: "The camera would not start. Close any other program that is using it.",
};

export class CameraError extends Error {}

export class Camera {
  #video;
  #context = element("canvas").getContext("2d", { alpha: false, willReadFrequently: true });

  constructor(video) {
    this.#video = video;
  }

  /** The camera is released when `signal` aborts. */
  async open(signal) {
    if (!navigator.mediaDevices)
      throw new CameraError("Browsers offer the camera only over HTTPS or on localhost.");
    const media = await navigator.mediaDevices.getUserMedia({ video: WANTED }).catch((error) => {
      throw new CameraError(ADVICE[error.name] ?? `The camera would not start: ${error.message}.`);
    });
    const [track] = media.getVideoTracks();
    // Stop may have been pressed while the browser was asking for permission.
    if (signal.aborted) track.stop();
    signal.throwIfAborted();
    signal.addEventListener("abort", () => {
      track.stop();
      this.#video.srcObject = null;
    });
    this.#video.srcObject = media;
    await this.#video.play();
  }

  /** Calls back on each new frame. Never returns, but throws if the camera goes away. */
  run(onFrame, signal) {
    const tick = () => {
      if (signal.aborted) return;
      this.#video.requestVideoFrameCallback(tick);
      onFrame();
    };
    tick();
    const [track] = this.#video.srcObject.getVideoTracks();
    return new Promise((_, reject) => {
      track.onended = () => reject(new CameraError("The camera was disconnected."));
    });
  }

  /** A JPEG data URL, with the `hidden` boxes painted out. `toBlob` would wait for idle time, adding lag. */
  capture(hidden = []) {
    const { videoWidth, videoHeight } = this.#video;
    const { canvas } = this.#context;
    const scale = Math.min(1, LONGEST_SIDE / Math.max(videoWidth, videoHeight));
    const [width, height] = [Math.round(videoWidth * scale), Math.round(videoHeight * scale)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.#context.drawImage(this.#video, 0, 0, width, height);
    this.#context.fillStyle = "gray";
    for (const box of hidden) this.#context.fillRect(box.x, box.y, box.width, box.height);
    return canvas.toDataURL("image/jpeg", JPEG_QUALITY);
  }
}
