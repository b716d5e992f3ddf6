// Saves a recording as CSV or JSON, as it stands at that moment.

import { csvLine, csvLines } from "./csv.js";
import { element } from "./dom.js";

/** @import { Recording } from "./recording.js" */

const KEEP_LINK_MS = 60_000;
const WRITERS = { csv: asCsv, json: asJson };

/**
 * @param {Recording} recording
 * @param {keyof typeof WRITERS} format
 */
export async function download(recording, format) {
  await recording.catchUp();
  const { frameCount } = recording;
  const name = fileName(recording);
  const href = URL.createObjectURL(await WRITERS[format](recording));
  element("a", { href, download: `${name}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_LINK_MS);
  recording.savedFrames = frameCount;
}

/**
 * Such as mien-camera-default-2027-01-08-143005, by the local time at which it began.
 * @param {Recording} recording
 */
function fileName({ name, model, begun, isPartial }) {
  const local = new Date(begun.getTime() - 60_000 * begun.getTimezoneOffset()).toISOString();
  const time = local.slice(0, local.indexOf(".")).replace("T", "-").replaceAll(":", "");
  return `mien-${name.replace(/\.\w+$/, "")}-${model.name}-${time}${isPartial ? "-partial" : ""}`;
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
  const { name: source, isPartial: partial, summary } = recording;
  const head = { source, partial, model: { name, version, labels }, summary };
  // In parts, because hours of frames are more than a string can hold.
  const parts = [new Blob([JSON.stringify(head).slice(0, -1), ',"frames":['])];
  for (const [index, batch] of recording.batches().entries()) {
    parts.push(new Blob([index ? "," : "", JSON.stringify(await batch()).slice(1, -1)]));
  }
  return new Blob([...parts, "]}"], { type: "application/json" });
}
