// Saves a recording as JSON or CSV.

import { byId, element } from "./dom.js";

// The same as `mien analyze --csv` writes.
const COLUMNS =
  "file seq timestamp_ms face_id label intensity x y width height yaw pitch roll quality baseline";
const FORMULA = /^\s*[=+\-@]|^[\t\r\n]/;
// Excel reads a file as UTF-8 only if it starts with this.
const BYTE_ORDER_MARK = "\ufeff";
const KEEP_LINK_MS = 60_000;

export function drawDownloads({ recording }) {
  const isUnfinished = recording.kind === "video" && !recording.summary;
  for (const [id, download] of [
    ["csv", downloadCsv],
    ["json", downloadJson],
  ]) {
    Object.assign(byId(id), {
      disabled: isUnfinished || !recording.frames.length,
      onclick: () => download(recording),
    });
  }
}

export function downloadJson(recording) {
  const { name, version, labels } = recording.model;
  const { summary, frames, framesOmitted } = recording;
  const results = {
    source: recording.name,
    model: { name, version, labels },
    summary,
    frames_omitted: framesOmitted,
    frames,
  };
  save(recording, "json", new Blob([JSON.stringify(results)], { type: "application/json" }));
}

function downloadCsv(recording) {
  const { labels } = recording.model;
  const rows = recording.frames.flatMap(({ seq, timestamp_ms, faces }) =>
    faces.map((face) => [recording.name, seq, timestamp_ms, ...describe(face, labels)]),
  );
  const lines = [[...COLUMNS.split(" "), ...labels], ...rows].map((row) => `${row.map(cell).join(",")}\r\n`);
  save(recording, "csv", new Blob([BYTE_ORDER_MARK, ...lines], { type: "text/csv" }));
}

function describe({ id, label, intensity, box, pose, quality, baseline, posterior }, labels) {
  const geometry = [box.x, box.y, box.width, box.height, pose.yaw, pose.pitch, pose.roll];
  return [
    id,
    label,
    intensity,
    ...geometry,
    quality.join(" "),
    baseline,
    ...labels.map((each) => posterior[each]),
  ];
}

/** A spreadsheet would run text that starts like a formula, so such text gets an apostrophe first. */
function cell(value) {
  if (typeof value !== "string") return value;
  return `"${FORMULA.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"`;
}

function save(recording, extension, content) {
  const href = URL.createObjectURL(content);
  element("a", { href, download: `mien-${recording.name.replace(/\.\w+$/, "")}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_LINK_MS);
}
