// The worker's side of the protocol in process.py, for peers that run on TensorFlow.js.

const fs = require("node:fs");
const path = require("node:path");
const tf = require("@tensorflow/tfjs-core");

// Standard output carries the replies, so the libraries' messages go to the log.
console.log = console.error;

const cropped = process.argv.includes("--cropped");
const wasmFolder = path.dirname(require.resolve("@tensorflow/tfjs-backend-wasm")) + path.sep;

/** A path inside an installed package, whether or not the package exports it. */
function packagePath(name, ...parts) {
  return path.join(process.env.NODE_PATH, name, ...parts);
}

/** The next `size` bytes of standard input, or null once it closes. */
function receive(size) {
  const bytes = Buffer.alloc(size);
  for (let filled = 0; filled < size; ) {
    const count = fs.readSync(0, bytes, filled, size - filled);
    if (count === 0) return null;
    filled += count;
  }
  return bytes;
}

/** Answer requests until standard input closes. Building the input tensor counts as decoding: it is not timed. */
async function serve(findFaces) {
  if (tf.getBackend() !== "wasm") throw new Error(`The back end is ${tf.getBackend()}, not wasm.`);
  for (let header; (header = receive(8)); ) {
    const shape = [1, header.readUInt32LE(0), header.readUInt32LE(4), 3];
    const image = tf.tensor4d(new Float32Array(receive(shape[1] * shape[2] * 3)), shape);
    const start = process.cpuUsage();
    const faces = await findFaces(image);
    const { user, system } = process.cpuUsage(start);
    image.dispose();
    fs.writeSync(1, JSON.stringify({ cpu_seconds: (user + system) / 1e6, faces }) + "\n");
  }
}

module.exports = { cropped, packagePath, serve, wasmFolder };
