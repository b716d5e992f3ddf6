// What the page keeps of a model, so that it can draw and save results while the server is away.

import { MienError } from "./client/index.js";
import { flatten } from "./projection.js";
import { client } from "./server.js";

/** @import { Gesture, PresetName } from "./client/index.js" */

/**
 * What the controls are set to, as options.
 * @typedef {{ model: string, max_faces?: number, area?: string, points: boolean, gestures: (PresetName | Gesture)[] }} Choices
 * @typedef {Awaited<ReturnType<typeof loadModel>>} Model
 */

/** @type {Map<string, ReturnType<typeof flatten>>} */
const layouts = new Map();

/**
 * @param {Choices} choices
 * @param {AbortSignal} signal
 */
export async function loadModel({ model: name, points, gestures }, signal) {
  const names = gestures.map((gesture) => (typeof gesture === "string" ? gesture : gesture.name));
  const [models, columns] = await Promise.all([
    client.models({ signal }),
    client.columns(name, { points, gestures: names }, { signal }),
  ]);
  const model = models.find((listed) => listed.name === name);
  if (!model) {
    const detail = "The server no longer has this model. Reload the page.";
    throw new MienError({ status: 404, code: "model_not_found", detail });
  }
  const build = `${name} ${model.version}`;
  const layout = layouts.get(build) ?? flatten(await client.manifold(name, { signal }));
  layouts.set(build, layout);
  return { ...model, colors: new Map(Object.entries(model.colors)), columns, ...layout };
}
