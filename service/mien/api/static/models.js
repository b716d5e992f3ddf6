// What the page knows of a model: its labels, their colours, and its gallery laid flat.

import { Problem, requestJson } from "./api.js";
import { flatten } from "./projection.js";

const KNOWN_COLORS = new Map([
  ["neutral", "#94a3b8"],
  ["anger", "#ef4444"],
  ["disgust", "#84cc16"],
  ["fear", "#a855f7"],
  ["joy", "#f59e0b"],
  ["sadness", "#3b82f6"],
  ["surprise", "#06b6d4"],
]);
// Hues this far apart never repeat, however many labels there are.
const GOLDEN_ANGLE = 137.5;

export const listModels = async (signal) => (await requestJson("GET", "v1/models", { signal })).models;

export async function loadModel(name, signal) {
  const [models, gallery] = await Promise.all([
    listModels(signal),
    requestJson("GET", `v1/models/${encodeURIComponent(name)}/manifold`, { signal }),
  ]);
  const model = models.find((listed) => listed.name === name);
  if (!model)
    throw new Problem({ status: 404, detail: "The server no longer has this model. Reload the page." });
  const colors = new Map(model.labels.map((label, index) => [label, colorOf(label, index)]));
  return { ...model, colors, ...flatten(gallery) };
}

function colorOf(label, index) {
  return KNOWN_COLORS.get(label) ?? `hsl(${(330 + index * GOLDEN_ANGLE) % 360} 68% 62%)`;
}
