// What both the list of items and an item's page say about an item.

import { number, words } from "../lib/format.js";
import { badge } from "./frame.js";
import { numberColumn } from "./table.js";

/** @type {Figure[]} */
export const FIGURES = ["on_hand", "available", "in_sales", "held", "committed", "shortfall"];

/** @type {Column<Figures>[]} */
export const FIGURE_COLUMNS = FIGURES.map((figure) => numberColumn(words(figure), (row) => row[figure]));

/** @param {Item} item */
export function itemBadge({ stopped, shortfall, available, in_sales, low_stock_threshold }) {
  if (shortfall > 0) return badge("short", `Short by ${number(shortfall)}`);
  if (stopped) return badge("stopped");
  return low_stock_threshold !== null && available + in_sales <= low_stock_threshold && badge("low");
}
