// This page never sees the key. Its frames go straight to mien, with a token from server.js.

import { Client } from "mien";

const [output] = document.getElementsByTagName("output");
const [video] = document.getElementsByTagName("video");
const [done] = document.getElementsByTagName("button");
const [table] = document.getElementsByTagName("a");

/** @param {string} path */
async function post(path) {
  const response = await fetch(path, { method: "POST" });
  if (!response.ok) throw new Error(`The backend answered ${response.status}.`);
  return response.json();
}

/** @param {string} text */
function say(text) {
  output.value = text;
}

const camera = await navigator.mediaDevices.getUserMedia({ video: true });
video.srcObject = camera;
const mien = new Client(new URL(".", import.meta.resolve("mien")));
const watch = mien.watch(video, { newSession: () => post("ticket"), remember: "smile" });
watch.on("session", () => (done.hidden = false));
watch.on("frame", ({ faces: [face] }) => say(face?.gestures.smile >= 0.5 ? "That is a smile." : "Smile!"));
watch.on("trouble", ({ message }) => say(message));
watch.on("error", ({ message }) => say(message));

done.onclick = async () => {
  done.hidden = true;
  await watch.drain();
  for (const track of camera.getTracks()) track.stop();
  try {
    const { verdict = "no face", frames, smiles } = await post(`finish?session=${watch.session?.id}`);
    say(`Verdict of ${frames} frames: ${verdict}. Your smiles so far: ${smiles}.`);
    table.hidden = false;
  } catch (error) {
    say(/** @type {Error} */ (error).message);
    done.hidden = false;
  }
};
