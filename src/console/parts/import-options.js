// What a person can say about a stock file that the file does not say itself.

import { queryString } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ZONE } from "../lib/format.js";
import { sentence } from "../lib/refusals.js";
import { checkbox, field, fieldRow, select, textInput, typed } from "./controls.js";
import { timeInput, valueIn } from "./inputs.js";

/** @type {Record<string, string>} */
const COLUMNS = {
  sku: "SKU column",
  quantity: "Quantity column",
  name: "Name column",
  location: "Warehouse column",
  low_stock_threshold: "Low-stock column",
  exported_at: "Export time column",
};
/** @type {Record<string, string>} */
const OPTIONS = { location: "Location", sheet: "Sheet", encoding: "Encoding", decimal: "Decimal mark" };
const [COUNTED_AT, SKIP_STALE] = ["Counted at", "Skip rows that were counted again later"];
const NO_COLUMN = "-";

/** The API's advice names its own parameters. @param {unknown} error */
export function inFormWords(error) {
  /** @type {Record<string, string>} */
  const labels = { as_of: COUNTED_AT, skip_stale: SKIP_STALE };
  return sentence(error, (name) => labels[name])
    .replace(/set the `column` option to (\w+)=HEADER/, (_, name) => `type its header into “${COLUMNS[name]}”`)
    .replace(/the `column` option reads (\w+) from/i, (_, name) => `“${COLUMNS[name]}” is`)
    .replace(/the `(\w+)` option/gi, (whole, name) => (OPTIONS[name] ? `“${OPTIONS[name]}”` : whole));
}

/** @param {() => void} onchange */
export function importOptions(onchange) {
  const columns = Object.entries(COLUMNS).map(([name, label]) => ({ name, label, input: textInput() }));
  const [place, sheet, encoding, countedAt, skipStale] = [
    textInput(),
    textInput(),
    textInput(),
    timeInput(),
    checkbox(false),
  ];
  const decimal = select([
    ["", "Detect"],
    ["point", "Point: 1,800.00"],
    ["comma", "Comma: 1.800,00"],
  ]);
  const formats = h(
    "details",
    {},
    h("summary", {}, "Columns and formats"),
    h("p", { class: "muted" }, `Type a header to read that column instead, or “${NO_COLUMN}” to read none.`),
    fieldRow(columns.map(({ label, input }) => field(label, input))),
    fieldRow(
      field("Location", place, "For rows that name none. Empty: main."),
      field("Sheet", sheet),
      field("Encoding", encoding, "Such as shift_jis. Empty: detected."),
      field("Decimal mark", decimal),
    ),
  );
  const timing = fieldRow(
    field(COUNTED_AT, countedAt, `${ZONE}. What has moved since is applied on top. Empty: now.`),
    field(SKIP_STALE, skipStale, "Otherwise one such row refuses the whole file."),
  );

  return {
    element: h("div", { class: "page", onchange }, timing, formats),
    /** @param {string} now stands in where no time of the count is given */
    query(now) {
      const column = columns.flatMap(({ name, input }) => {
        const header = typed(input);
        return header ? `${name}=${header === NO_COLUMN ? "" : header}` : [];
      });
      const format = { location: typed(place), sheet: typed(sheet), encoding: typed(encoding), decimal: decimal.value };
      return queryString({
        as_of: String(valueIn(countedAt) ?? now),
        skip_stale: skipStale.checked,
        column,
        ...format,
      });
    },
    /** @param {Record<string, string> | null} headers those that were read, or null where the file was not */
    showRead(headers) {
      for (const { name, input } of columns) input.placeholder = headers ? (headers[name] ?? "None") : "";
    },
    unfold: () => formats.setAttribute("open", ""),
    chooseColumns() {
      formats.open = true;
      columns[0]?.input.focus();
    },
  };
}
