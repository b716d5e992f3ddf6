// Opens the camera, or says why it would not open.

const WANTED = { facingMode: "user", width: { ideal: 640 }, height: { ideal: 480 }, frameRate: { max: 30 } };
/** @type {Record<string, string>} */
const ADVICE = {
  NotAllowedError: "This page is not allowed to use the camera. Allow it in the browser's site settings.",
  NotFoundError: "No camera was found. Connect one and start again.",
  NotReadableError: "The camera would not start. Close any other program that is using it.",
};

export class CameraError extends Error {}

/**
 * Shows the camera in `video` until `signal` aborts. `lost` rejects if the camera goes away.
 * @param {HTMLVideoElement} video
 * @param {AbortSignal} signal
 */
export async function openCamera(video, signal) {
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
    video.srcObject = null;
  });
  video.srcObject = media;
  await video.play();
  signal.throwIfAborted();
  const lost = new Promise((_, reject) => {
    track.onended = () => reject(new CameraError("The camera was disconnected."));
  });
  return { lost };
}
