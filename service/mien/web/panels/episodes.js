// Every face's episodes. In a video, each is a button that goes to its peak.

import { byId, element, hasChanged, setColor, setText, syncChildren } from "../dom.js";
import { clock } from "../format.js";

/**
 * @import { Episode } from "../client/index.js"
 * @import { View } from "../dashboard.js"
 */

const list = byId("episodes");

/** @typedef {Episode & { faceId: number }} Listed */

/** @type {[Listed, HTMLElement][]} */
let items = [];

/** @param {View} view */
export function drawEpisodes(view) {
  const { recording, timeMs, player } = view;
  const { faces } = recording.summary;
  if (hasChanged(list, [recording, player, ...faces.map(({ episodes }) => episodes)]))
    items = listEpisodes(view);
  list.classList.toggle("of-one-face", faces.length < 2);
  setText(byId("episode-count"), `${items.length || ""}`);
  for (const [episode, item] of items) {
    const endMs = episode.end_ms ?? Math.max(recording.endMs, episode.start_ms);
    const isCurrent = episode.start_ms <= timeMs && timeMs <= endMs;
    if (!hasChanged(item, [endMs, isCurrent])) continue;
    const row = /** @type {HTMLElement} */ (item.firstChild);
    row.ariaCurrent = String(isCurrent);
    setText(row.lastChild, `${((endMs - episode.start_ms) / 1000).toFixed(1)} s`);
  }
}

/** @param {View} view */
function listEpisodes(view) {
  const { recording, player } = view;
  const episodes = recording.summary.faces
    .flatMap(({ id, episodes = [] }) => episodes.map((episode) => ({ ...episode, faceId: id })))
    .sort((a, b) => a.start_ms - b.start_ms);
  if (recording.kind === "camera") episodes.reverse();
  // Each summary brings the episodes as new objects, and their rows must stay.
  const named = Object.fromEntries(
    episodes.map((each) => [`${+recording.begun} ${each.faceId} ${each.label} ${each.start_ms}`, each]),
  );
  const listed = syncChildren(list, Object.keys(named), (name) => createItem(named[name], view));
  return listed.map(([name, item]) => {
    const row = /** @type {HTMLButtonElement} */ (item.firstChild);
    row.disabled = !player;
    row.onclick = () => showPeak(named[name], view);
    return /** @type {[Listed, HTMLElement]} */ ([named[name], item]);
  });
}

/** @type {(episode: Listed, view: View) => HTMLElement} */
function createItem({ label, start_ms, faceId }, { model }) {
  const row = element(
    "button",
    { className: "row episode" },
    element("span", { className: "name dot" }, label),
    element("span", { className: "owner" }, `face ${faceId}`),
    element("span", {}, clock(start_ms)),
    element("span"),
  );
  return element("li", {}, setColor(row, model.colors.get(label)));
}

/** @type {(episode: Listed, view: View) => void} */
function showPeak({ peak_ms, faceId }, { recording, player, choose }) {
  player?.pause();
  player?.seek(peak_ms);
  if (recording.summary.faces.length > 1) choose(faceId);
  byId("stage").scrollIntoView({ block: "nearest" });
}
