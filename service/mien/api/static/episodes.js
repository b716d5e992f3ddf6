// The list of episodes. In a video, each is a button that goes to its peak.

import { byId, element, setColor, setText } from "./dom.js";
import { clock } from "./format.js";

let listedFor = [];
let rows = [];

export function drawEpisodes(view) {
  const { recording, chosenId, seek, timeMs } = view;
  const inputs = [recording, recording.summary, chosenId, seek];
  if (inputs.some((input, index) => input !== listedFor[index])) list(view);
  listedFor = inputs;
  for (const { row, episode } of rows) {
    const endMs = episode.end_ms ?? Math.max(recording.endMs, episode.start_ms);
    const isCurrent = String(episode.start_ms <= timeMs && timeMs <= endMs);
    if (row.ariaCurrent !== isCurrent) row.ariaCurrent = isCurrent;
    setText(row.lastChild, `${((endMs - episode.start_ms) / 1000).toFixed(1)} s`);
  }
}

function list({ recording, model, chosenId, seek }) {
  const { faces = [], episodes_omitted: omitted = 0 } = recording.summary ?? {};
  const episodes = faces
    .filter(({ id }) => chosenId === null || id === chosenId)
    .flatMap(({ id, episodes }) => episodes.map((episode) => ({ ...episode, id })))
    .sort((a, b) => a.start_ms - b.start_ms);
  if (recording.kind === "camera") episodes.reverse();
  rows = episodes.map((episode) => {
    const row = element(
      seek ? "button" : "div",
      { className: "episode", onclick: seek && (() => seek(episode.peak_ms)) },
      element("span", { className: "name dot" }, episode.label),
      element("span", { hidden: faces.length < 2 }, `face ${episode.id}`),
      element("span", {}, clock(episode.start_ms)),
      element("span"),
    );
    return { episode, row: setColor(row, model.colors.get(episode.label)) };
  });
  byId("episodes").replaceChildren(...rows.map(({ row }) => element("li", {}, row)));
  setText(byId("episode-count"), omitted ? `newest ${rows.length}` : `${rows.length || ""}`);
}
