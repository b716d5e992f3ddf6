// Numbers as people read them.

export const NOTHING = "–";

export const percent = (share) => (share === undefined ? NOTHING : `${Math.round(share * 100)}%`);

export function clock(ms, decimals = 1) {
  const scale = 10 ** decimals;
  const seconds = Math.floor((ms / 1000) * scale) / scale;
  const rest = seconds % 60;
  return `${Math.floor(seconds / 60)}:${rest < 10 ? "0" : ""}${rest.toFixed(decimals)}`;
}
