// What the event feed has on a sale: its changes, and an allocation that fell short.

import { get, hasCode } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { actorName, moment, number } from "../lib/format.js";
import { keepFresh } from "../lib/live.js";
import { card, empty, listed, loading, twoLines } from "./frame.js";
import { errorSlot } from "./notices.js";
import { changeWords } from "./sale-change-words.js";
import { shortTable } from "./table.js";

const [CHANGED, SHORT] = ["earmark.sale.changed", "earmark.sale.short"];
/** These have no actor. @type {Record<string, string>} */
const STEERED = { "earmark.sale.paused": "Paused", "earmark.sale.resumed": "Resumed", "earmark.sale.ended": "Ended" };
const TYPES = [CHANGED, SHORT, ...Object.keys(STEERED)];
const MAX_LINES = 12;

/** @typedef {{time: string, actor?: string, lines: string[]}} Entry */

/** @param {Entry} entry */
function what({ lines }) {
  const rest = lines.length > MAX_LINES && `and ${number(lines.length - MAX_LINES)} more`;
  const shown = lines.slice(0, MAX_LINES).map((line) => h("div", {}, line));
  return twoLines(shown, rest);
}

/** @type {Column<Entry>[]} */
const COLUMNS = [
  { label: "What", cell: what },
  { label: "When", kind: "time", cell: ({ time, actor }) => twoLines(moment(time), actor && `by ${actorName(actor)}`) },
];

/** @param {string} time @param {ShortItem[]} items */
function shortWords(time, items) {
  /** @param {ShortItem} item */
  const got = ({ sku, location, wanted, taken }) =>
    `${number(taken)} of ${number(wanted)} × ${sku}${location ? ` at ${location}` : ""}`;
  return [`When it took its units, on ${moment(time)}, the sale got only `, listed(items.map(got)), "."];
}

/** @param {Page} page */
export function saleRecord({ name, signal }) {
  const [list, error, short] = [h("div", {}, loading()), errorSlot(), h("p", { class: "notice warn" })];
  /** Newest first. @type {Entry[]} */
  let entries = [];
  /** @type {string | undefined} */
  let after;
  /** The feed is searched from its start, a stretch at a time, and this was its end when that began. @type {string | undefined} */
  let end;

  async function read() {
    end ??= (await get("events", { after: "now" }, signal)).next;
    /** @type {{data: SaleEvent[], next: string}} */
    const page = await get("events", { subject: name, type: TYPES, after }, signal).catch((failure) => {
      if (hasCode(failure, "events_pruned", "events_lost")) [entries, after, end] = [[], undefined, undefined];
      throw failure;
    });
    after = page.next;
    for (const { type, time, data } of page.data) {
      if (type === SHORT) patch(short, shortWords(time, data.short));
      else if (type !== CHANGED) entries.unshift({ time, lines: [STEERED[type] ?? type] });
      else entries.unshift({ time, actor: data.actor, lines: changeWords(data) });
    }
    if (Number(after) < Number(end)) return readAgain();
    patch(list, entries.length ? shortTable(COLUMNS, entries) : empty("No change is on record."));
  }
  const readAgain = keepFresh(signal, 3000, read, error.report);

  return { element: card("Changes", [error.element, list]), short, refresh: readAgain };
}
