// Tables, and tables of the API's lists. On a phone each row becomes a small card.

import { get, isOutage } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { RETRY_MS } from "../lib/live.js";
import { button } from "./controls.js";
import { loading } from "./frame.js";
import { errorSlot } from "./notices.js";

export const MAX_ROWS = 200;
const PAGE_ROWS = 50;

/** @template T @param {Column<T>[]} columns @param {T[]} rows @param {(row: T) => string} [key] */
export function table(columns, rows, key) {
  const head = columns.map(({ label, kind }) => h("th", { scope: "col", class: kind }, label));
  /** @param {T} row */
  const cells = (row) =>
    columns.map(({ label, kind, cell }) => h("td", { class: kind, "data-label": label }, cell(row)));
  const body = rows.map((row) => h("tr", { "data-key": key?.(row) }, cells(row)));
  return h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body));
}

/**
 * For rows that came in one answer, and may be thousands.
 * @template T @param {Column<T>[]} columns @param {T[]} rows @param {(row: T) => string} [key]
 */
export function shortTable(columns, rows, key) {
  const rest = rows.length > MAX_ROWS && h("p", { class: "more muted" }, `The first ${MAX_ROWS} are shown.`);
  return [table(columns, rows.slice(0, MAX_ROWS), key), rest];
}

/** @template T @param {string} label @param {(row: T) => number} value @returns {Column<T>} */
export function numberColumn(label, value) {
  return {
    label,
    kind: "number",
    cell: (row) => h("span", { class: value(row) ? null : "muted" }, number(value(row))),
  };
}

/** @template T @param {(row: T) => Content} cell @returns {Column<T>} */
export const actionColumn = (cell) => ({ label: "Actions", kind: "buttons", cell });

/**
 * Several queries make one list, each after the other.
 * @template T
 * @param {{path: () => string, query?: () => Query | Query[], signal: AbortSignal, show: (rows: T[]) => Content}} source
 */
export function pagedList({ path, query, signal, show }) {
  const error = errorSlot();
  const content = h("div", {}, loading());
  let latest = 0;
  let wanted = PAGE_ROWS;

  /**
   * A search may answer short pages, so this reads on until it has enough. Answers whether it showed them.
   * @param {List<T> & {part: number}} start @param {number} rows
   */
  async function load(start, rows) {
    wanted = rows;
    const turn = ++latest;
    const queries = [query?.()].flat();
    let { data, next, part } = start;
    try {
      do {
        const limit = Math.min(wanted - data.length, 1000);
        /** @type {List<T>} */
        const page = await get(path(), { ...queries[part], after: next, limit }, signal);
        if (turn !== latest) return false;
        [data, next] = [[...data, ...page.data], page.next];
        if (!next) part++;
      } while (part < queries.length && data.length < wanted);
    } catch (failure) {
      if (turn !== latest) return false;
      content.querySelector(".loading")?.remove();
      error.report(failure);
      if (isOutage(failure)) setTimeout(() => turn === latest && !signal.aborted && load(start, rows), RETRY_MS);
      return false;
    }
    error.report(null);
    const more = button("Show more", () => load({ data, next, part }, data.length + PAGE_ROWS));
    patch(content, show(data), part < queries.length && h("p", { class: "more", "data-key": "more" }, more));
    return true;
  }

  const first = { data: [], next: null, part: 0 };
  return {
    element: h("div", {}, error.element, content),
    /** Reads again as many rows as are shown. */
    refresh: () => load(first, wanted),
    /** After a change of the query. */
    restart: () => load(first, PAGE_ROWS),
  };
}
