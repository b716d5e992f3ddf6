// @vladmandic/face-api on the WASM back end: a detector, landmarks to align the face, then the expression
// network, all with default options. A crop goes straight into the expression network.
//
// It has two detectors, and each is a peer. The tiny one is its choice for real time but misses some faces;
// SSD MobileNet (--ssd) is its default, and much more accurate at about four times the cost.

const { setWasmPaths } = require("@tensorflow/tfjs-backend-wasm");
const { cropped, packagePath, serve, wasmFolder } = require("./serve.js");

const PACKAGE = "@vladmandic/face-api";
const faceapi = require(packagePath(PACKAGE, "dist", "face-api.node-wasm.js"));

const [detector, options] = process.argv.includes("--ssd")
  ? [faceapi.nets.ssdMobilenetv1, new faceapi.SsdMobilenetv1Options()]
  : [faceapi.nets.tinyFaceDetector, new faceapi.TinyFaceDetectorOptions()];

async function detectAndClassify(image) {
  const faces = await faceapi.detectAllFaces(image, options).withFaceLandmarks().withFaceExpressions();
  return faces.map((face) => ({ area: face.detection.box.area, scores: face.expressions }));
}

async function classify(image) {
  return [{ area: image.shape[1] * image.shape[2], scores: await faceapi.recognizeFaceExpressions(image) }];
}

async function main() {
  setWasmPaths(wasmFolder);
  await faceapi.tf.setBackend("wasm");
  for (const net of [detector, faceapi.nets.faceLandmark68Net, faceapi.nets.faceExpressionNet]) {
    await net.loadFromDisk(packagePath(PACKAGE, "model"));
  }
  await serve(cropped ? classify : detectAndClassify);
}

main();
