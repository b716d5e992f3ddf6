// The CSV's row for the face and moment on show. Whatever the server measures is listed here.

import { byId, element, setText, syncChildren } from "../dom.js";
import { NOTHING } from "../format.js";
import { tableRow } from "../table.js";

/** @param {import("../dashboard.js").View} view */
export function drawValues({ recording, model, frame, face }) {
  if (!byId("values-card", HTMLDetailsElement).open) return;
  const cells = frame ? tableRow(model.columns, recording.name, frame, face) : [];
  const rows = syncChildren(byId("values"), model.columns, ({ name, description }) =>
    element("div", { title: description }, element("dt", { className: "name" }, name), element("dd")),
  );
  for (const [index, [, row]] of rows.entries()) setText(row.lastChild, `${cells[index] ?? ""}` || NOTHING);
}
