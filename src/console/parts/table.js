// Tables, and tables of the API's lists. On a phone each row becomes a small card.

import { get } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { button } from "./controls.js";
import { loading } from "./frame.js";
import { errorSlot } from "./notices.js";

const MAX_ROWS = 200;

/** @template T @param {Column<T>[]} columns @param {T[]} rows @param {(row: T) => string} [key] */
export function table(columns, rows, key) {
  const head = columns.map(({ label, kind }) => h("th", { scope: "col", class: kind }, label));
  /** @param {T} row */
  const cells = (row) =>
    columns.map(({ label, kind, cell }) => h("td", { class: kind, "data-label": label }, cell(row)));
  const body = rows.map((row) => h("tr", { "data-key": key?.(row) }, cells(row)));
  return h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body));
}

/** For rows that came in one answer, and may be thousands. @template T @param {Column<T>[]} columns @param {T[]} rows */
export function shortTable(columns, rows) {
  const rest = rows.length > MAX_ROWS && h("p", { class: "more muted" }, `The first ${MAX_ROWS} are shown.`);
  return [table(columns, rows.slice(0, MAX_ROWS)), rest];
}

/** @template T @param {string} label @param {(row: T) => number} value @returns {Column<T>} */
export function numberColumn(label, value) {
  return {
    label,
    kind: "number",
    cell: (row) => h("span", { class: value(row) ? null : "muted" }, number(value(row))),
  };
}

/**
 * @template T
 * @param {{path: () => string, query?: () => Query, signal: AbortSignal, show: (rows: T[]) => Content,
 *   pageRows?: number}} source
 */
export function pagedList({ path, query, signal, show, pageRows = 50 }) {
  const error = errorSlot();
  const content = h("div", {}, loading());
  let latest = 0;
  let wanted = pageRows;

  /**
   * A search may answer short pages, so this reads on until it has enough. Answers whether it showed them.
   * @param {List<T>} start @param {number} rows
   */
  async function load(start, rows) {
    wanted = rows;
    const turn = ++latest;
    let { data, next } = start;
    try {
      do {
        const limit = Math.min(wanted - data.length, 1000);
        /** @type {List<T>} */
        const page = await get(path(), { ...query?.(), after: next, limit }, signal);
        if (turn !== latest) return false;
        [data, next] = [[...data, ...page.data], page.next];
      } while (next && data.length < wanted);
    } catch (failure) {
      if (turn !== latest) return false;
      content.querySelector(".loading")?.remove();
      error.report(failure);
      return false;
    }
    error.report(null);
    const more = button("Show more", () => load({ data, next }, data.length + pageRows));
    patch(content, show(data), next && h("p", { class: "more", "data-key": "more" }, more));
    return true;
  }

  const first = { data: [], next: null };
  return {
    element: h("div", {}, error.element, content),
    /** Reads again as many rows as are shown. */
    refresh: () => load(first, wanted),
    /** After a change of the query. */
    restart: () => load(first, pageRows),
  };
}
