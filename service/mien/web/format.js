// Numbers and names as people read them.

export const NOT_READABLE = "not readable";
export const NOTHING = "–";

/** @param {number} [share] */
export const percent = (share) => (share === undefined ? NOTHING : `${Math.round(share * 100)}%`);

/** @param {number} [value] */
export const signed = (value) =>
  value === undefined ? NOTHING : (Math.round(100 * value) / 100).toFixed(2).replace("-", "−");

/** @param {string} name */
export const inWords = (name) => name.replaceAll("_", " ");

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} ms */
export function clock(ms, decimals = 1) {
  const scale = 10 ** decimals;
  const seconds = Math.floor((ms / 1000) * scale) / scale;
  const rest = seconds % 60;
  return `${Math.floor(seconds / 60)}:${rest < 10 ? "0" : ""}${rest.toFixed(decimals)}`;
}
