// @vladmandic/human on the WASM back end, with its frame cache off so that every frame is classified.
//
// Only the detector and the emotion model run: the mesh adds cost and leaves the accuracy where it is.
// The detector keeps its defaults, so it reports one face, the one that it is surest of.
// Human has no call for a crop, so a crop goes straight into its emotion model, prepared as Human does.

const fs = require("node:fs");
const path = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");
const tf = require("@tensorflow/tfjs-core");
const { cropped, packagePath, serve, wasmFolder } = require("./serve.js");

const PACKAGE = "@vladmandic/human";
const { Human } = require(packagePath(PACKAGE, "dist", "human.node-wasm.js"));

// The order of the emotion model's outputs.
const EMOTIONS = ["angry", "disgust", "fear", "happy", "sad", "surprise", "neutral"];
const OFF = { enabled: false };

const human = new Human({
  backend: "wasm",
  wasmPath: wasmFolder,
  modelBasePath: pathToFileURL(packagePath(PACKAGE, "models")).href,
  cacheSensitivity: 0,
  face: {
    emotion: { enabled: true, minConfidence: 0 },
    mesh: OFF,
    iris: OFF,
    description: OFF,
  },
  filter: OFF,
  gesture: OFF,
  body: OFF,
  hand: OFF,
});

/** TensorFlow.js reads file: addresses only with its native back end, so this stands in. */
function modelOnDisk(url) {
  const file = fileURLToPath(url);
  const readShard = (name) => new Uint8Array(fs.readFileSync(path.join(path.dirname(file), name))).buffer;
  const readWeights = (groups) => [
    tf.io.getWeightSpecs(groups),
    groups.flatMap((group) => group.paths.map(readShard)),
  ];
  return { load: () => tf.io.getModelArtifactsForJSON(JSON.parse(fs.readFileSync(file)), readWeights) };
}

async function detectAndClassify(image) {
  const result = await human.detect(image);
  if (result.error) throw new Error(result.error);
  return result.face.map((face) => ({
    area: face.box[2] * face.box[3],
    scores: Object.fromEntries(face.emotion.map(({ emotion, score }) => [emotion, score])),
  }));
}

function classify(image) {
  const model = human.models.models.emotion;
  const outputs = tf.tidy(() => {
    const resized = tf.image.resizeBilinear(image, model.inputs[0].shape.slice(1, 3));
    const grey = tf.sum(tf.mul(resized, [0.299, 0.587, 0.114]), 3, true);
    return Array.from(model.execute(tf.sub(tf.div(grey, 127.5), 1)).dataSync());
  });
  const scores = Object.fromEntries(EMOTIONS.map((name, index) => [name, outputs[index]]));
  return [{ area: image.shape[1] * image.shape[2], scores }];
}

async function main() {
  tf.io.registerLoadRouter((url) => (url.startsWith("file:") ? modelOnDisk(url) : null));
  await human.load();
  await serve(cropped ? classify : detectAndClassify);
}

main();
