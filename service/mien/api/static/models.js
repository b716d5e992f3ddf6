// What the page keeps of a model, so that it can draw and save results while the server is away.

import { MienError } from "./client/index.js";
import { flatten } from "./projection.js";
import { client } from "./server.js";

/** @import { Gesture, PresetName } from "./client/index.js" */

/**
 * What the controls are set to, as options.
 * @typedef {{ model: string, max_faces?: number, points: boolean, gestures: (PresetName | Gesture)[] }} Choices
 * @typedef {Awaited<ReturnType<typeof loadModel>>} Model
 */

/**
 * @param {Choices} choices
 * @param {AbortSignal} signal
 */
export async function loadModel({ model: name, points, gestures }, signal) {
  const names = gestures.map((gesture) => (typeof gesture === "string" ? gesture : gesture.name));
  const [models, gallery, columns] = await Promise.all([
    client.models({ signal }),
    client.manifold(name, { signal }),
    client.columns(name, { points, gestures: names }, { signal }),
  ]);
  const model = models.find((listed) => listed.name === name);
  if (!model) {
    const detail = "The server no longer has this model. Reload the page.";
    throw new MienError({ status: 404, code: "model_not_found", detail });
  }
  return { ...model, colors: new Map(Object.entries(model.colors)), columns, ...flatten(gallery) };
}
