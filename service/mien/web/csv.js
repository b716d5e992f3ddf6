// The frame table, as `mien analyze --csv` writes it. The server names the columns; reports/csv_text.py has
// the rules for cells.

/**
 * @import { Column, FaceResult, FrameResult } from "./client/index.js"
 * @typedef {string | number | null} Cell
 */

const FORMULA = /^ *[=+\-@\t\r\n]/;
const NUMBER = /^[+-]?[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?$/;
const NEEDS_QUOTES = /[",\r\n]/;

/**
 * @param {Column[]} columns
 * @param {string} file
 * @param {FrameResult} frame
 * @param {FaceResult} [face]
 * @returns {Cell[]}
 */
export function tableRow(columns, file, frame, face) {
  const timestamp_ms = Math.round(frame.timestamp_ms * 1000) / 1000;
  const row = { file, frame: { ...frame, timestamp_ms }, face, face_found: Number(face !== undefined) };
  return columns.map(({ path }) => {
    const value = path.reduce((/** @type {any} */ outer, key) => outer?.[key], row);
    if (typeof value === "boolean") return Number(value);
    return Array.isArray(value) ? value.join(" ") : (value ?? null);
  });
}

/**
 * The keys of a face's `actions` or `gestures`, which are known before any face is seen.
 * @param {Column[]} columns
 * @param {keyof FaceResult} field
 */
export const keysOf = (columns, field) =>
  columns.flatMap(({ path }) => (path[1] === field ? `${path[2]}` : []));

/**
 * A frame with no face has one row, so that lost tracking can be seen.
 * @param {Column[]} columns
 * @param {string} file
 * @param {FrameResult} frame
 */
export function csvLines(columns, file, frame) {
  const faces = frame.faces.length ? frame.faces : [undefined];
  return faces.map((face) => csvLine(tableRow(columns, file, frame, face))).join("");
}

/** @param {Cell[]} cells */
export const csvLine = (cells) => `${cells.map(csvCell).join(",")}\r\n`;

/** @param {Cell} cell */
function csvCell(cell) {
  if (cell === null) return "";
  if (typeof cell !== "string") return csvNumber(Number(cell));
  // An apostrophe keeps a spreadsheet from running a file name or a label as a formula.
  const text = FORMULA.test(cell) && !NUMBER.test(cell) ? `'${cell}` : cell;
  return NEEDS_QUOTES.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {number} value */
function csvNumber(value) {
  // Nearly all come rounded already, and rounding is most of the work of a large table.
  const plain = `${value}`;
  if (plain.length <= "0.1234567".length && !plain.includes("e")) return plain;
  const text = value.toFixed(7).replace(/\.?0+$/, "");
  return text === "-0" ? "0" : text;
}
