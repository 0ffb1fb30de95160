// What a sale has sold, and what became of that.

import { get, route } from "../lib/api.js";
import { saveCsv } from "../lib/csv.js";
import { h, patch } from "../lib/dom.js";
import { moment, number } from "../lib/format.js";
import { link } from "../lib/links.js";
import { button, select } from "../parts/controls.js";
import { card, empty, tile, tiles, twoLines } from "../parts/frame.js";
import { livePage } from "../parts/live-page.js";
import { numberColumn, shortTable } from "../parts/table.js";

/** @type {Record<string, string>} */
const FIGURES = {
  held: "Held",
  expired: "Expired",
  released: "Released",
  confirmed: "Paid",
  confirmed_late: "Of those, late",
  fulfilled: "Shipped",
  refunded: "Refunded",
  returned: "Returned",
  exchanged_in: "Exchanged in",
  exchanged_out: "Exchanged out",
};

/** @type {Record<string, ("sku" | "hour")[]>} */
const KEYS = { item: ["sku"], hour: ["hour"], "item,hour": ["hour", "sku"] };

/** @param {ReportRow[]} rows @param {string} figure */
const sum = (rows, figure) => rows.reduce((units, row) => units + (row[figure] ?? 0), 0);

/** @param {ReportRow[]} rows */
function totals(rows) {
  /** @param {string} figure @param {string} note */
  const of = (figure, note) => tile(FIGURES[figure] ?? figure, number(sum(rows, figure)), { note });
  return tiles(
    of("held", "units, paid or not"),
    of("expired", "not paid in time"),
    of("confirmed", "before refunds"),
    of("fulfilled", "before returns"),
    of("refunded", "before shipping"),
    of("returned", "after shipping"),
  );
}

/** @param {ReportRow[]} rows @param {string} by */
function rowTable(rows, by) {
  if (!rows.length) return empty("Nothing has happened yet.");
  /** @param {ReportRow} row */
  const name = ({ sku, hour }) =>
    hour ? twoLines(moment(hour), sku && link("items", sku)) : sku && link("items", sku);
  // Those that are seldom needed show once they have a figure.
  const shown = Object.entries(FIGURES).filter(([figure]) => !/_/.test(figure) || sum(rows, figure) > 0);
  /** @type {Column<ReportRow>[]} */
  const columns = [
    { label: by === "item" ? "Item" : "Hour from", cell: name },
    ...shown.map(([figure, label]) => numberColumn(label, (/** @type {ReportRow} */ row) => row[figure] ?? 0)),
  ];
  return shortTable(columns, rows);
}

/** @param {Page} page */
export function reportPage(page) {
  const { name, signal } = page;
  const [top, rows] = [h("div"), h("div")];
  const grouping = select([
    ["item", "By item"],
    ["hour", "By hour"],
    ["item,hour", "By hour and item"],
  ]);
  grouping.ariaLabel = "Rows";

  /** @param {string} by @returns {Promise<ReportRow[]>} */
  const read = async (by) => (await get(route`sales/${name}/report`, { by }, signal)).data;

  async function download() {
    const by = grouping.value;
    const fields = [...(KEYS[by] ?? []), ...Object.keys(FIGURES)];
    const cells = (await read(by)).map((row) => fields.map((field) => row[field] ?? null));
    saveCsv(`${name}-report.csv`, [fields, ...cells]);
  }

  async function update() {
    const by = grouping.value;
    const report = await read(by);
    patch(top, totals(report));
    patch(rows, rowTable(report, by));
    const about = ["Of the sale ", link("sales", name), ", with all that came after its end"];
    return { about, actions: button("Download as CSV", download, { tone: "primary" }) };
  }

  const body = [top, card("Units", rows, grouping)];
  // Each read sums the sale's whole ledger.
  grouping.onchange = livePage({ ...page, name: "Report" }, { back: "sales", interval: 60_000, body, update });
}
