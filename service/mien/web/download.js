// Saves a recording as CSV or JSON, as it stands at that moment.

import { element } from "./dom.js";
import { csvLine, csvLines } from "./table.js";

/** @import { Recording } from "./recording.js" */

const KEEP_LINK_MS = 60_000;
const WRITERS = { csv: asCsv, json: asJson };

/**
 * @param {Recording} recording
 * @param {keyof typeof WRITERS} format
 */
export async function download(recording, format) {
  const { frameCount, name } = recording;
  const href = URL.createObjectURL(await WRITERS[format](recording));
  element("a", { href, download: `mien-${name.replace(/\.\w+$/, "")}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_LINK_MS);
  recording.savedFrames = frameCount;
}

/** @param {Recording} recording */
async function asCsv(recording) {
  const { columns } = recording.model;
  const parts = [new Blob([csvLine(columns.map(({ name }) => name))])];
  for (const batch of recording.batches()) {
    const lines = (await batch()).map((frame) => csvLines(columns, recording.name, frame));
    parts.push(new Blob([lines.join("")]));
  }
  return new Blob(parts, { type: "text/csv" });
}

/** @param {Recording} recording */
async function asJson(recording) {
  const { name, version, labels } = recording.model;
  const head = { source: recording.name, model: { name, version, labels }, summary: recording.summary };
  // In parts, because hours of frames are more than a string can hold.
  const parts = [new Blob([JSON.stringify(head).slice(0, -1), ',"frames":['])];
  for (const [index, batch] of recording.batches().entries()) {
    parts.push(new Blob([index ? "," : "", JSON.stringify(await batch()).slice(1, -1)]));
  }
  return new Blob([...parts, "]}"], { type: "application/json" });
}
