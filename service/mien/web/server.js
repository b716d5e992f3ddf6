// The client of the server that served this page, under whatever path prefix, and what the page keeps of a
// model so that it can draw and save results while the server is away.

import { Client, MienError } from "./client/index.js";
import { flatten } from "./projection.js";

/** @import { Gesture, PresetName } from "./client/index.js" */

/**
 * What the controls are set to, as options.
 * @typedef {{ model: string, max_faces?: number, area?: string, points: boolean, gestures: (PresetName | Gesture)[] }} Choices
 * @typedef {Awaited<ReturnType<typeof loadModel>>} Model
 */

// The page says at once what went wrong. Only the camera keeps trying.
const connect = (apiKey = "") => new Client(".", { apiKey, patienceMs: 0 });

export let client = connect();
export let hasKey = false;

/** @param {string} key */
export function useKey(key) {
  [client, hasKey] = [connect(key), true];
}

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
