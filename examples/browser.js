// The script of browser.html.

const [form] = document.getElementsByTagName("form");
const [output] = document.getElementsByTagName("output");
const [video] = document.getElementsByTagName("video");

/** @param {string} server */
async function follow(server) {
  /** @type {typeof import("mien")} */
  const { Client } = await import(`${server}/mien.js`);
  video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { width: 640 } });
  const watch = new Client(server).watch(video);
  watch.on("frame", ({ faces: [face], verdict }) => {
    output.value = face ? `Now: ${face.label}. So far: ${verdict?.label}.` : "No face in view.";
  });
  watch.on("trouble", ({ message }) => {
    output.value = `${message} Trying again. Is ${location.origin} in its MIEN_ALLOWED_ORIGINS?`;
  });
  watch.on("error", stop);
}

/** @param {Error} error */
function stop(error) {
  if (video.srcObject instanceof MediaStream) for (const track of video.srcObject.getTracks()) track.stop();
  output.value = error.message;
  form.hidden = false;
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  form.hidden = true;
  follow(form.server.value.replace(/\/$/, "")).catch(stop);
});
