// This page never sees the key. Its frames go straight to mien, with a token from server.js.

import { Client } from "mien";

const [output] = document.getElementsByTagName("output");
const [video] = document.getElementsByTagName("video");

async function newSession() {
  const response = await fetch("ticket", { method: "POST" });
  if (!response.ok) throw new Error(`The back end answered ${response.status}.`);
  return response.json();
}

/** @param {string} text */
function say(text) {
  output.value = text;
}

video.srcObject = await navigator.mediaDevices.getUserMedia({ video: true });
const mien = new Client(new URL(".", import.meta.resolve("mien")));
const watch = mien.watch(video, { newSession, remember: "smile" });
watch.on("frame", ({ faces: [face] }) => say(face?.gestures.smile >= 0.5 ? "That is a smile." : "Smile!"));
watch.on("trouble", ({ message }) => say(message));
