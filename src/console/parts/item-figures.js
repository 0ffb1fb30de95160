// What both the list of items and an item's page say about an item.

import { counted, number, words } from "../lib/format.js";
import { badge } from "./frame.js";
import { numberColumn } from "./table.js";

/** @type {Figure[]} */
export const FIGURES = ["on_hand", "available", "in_sales", "held", "committed", "shortfall"];

/** @type {Column<Figures & Partial<Pick<Item, "components">>>[]} */
export const FIGURE_COLUMNS = FIGURES.map((figure) => {
  const column = numberColumn(words(figure), (/** @type {Figures} */ row) => row[figure]);
  // A kit has no units, only a number that can be made.
  return { ...column, cell: (row) => (figure === "available" || !row.components) && column.cell(row) };
});

/** What a lower count takes that is already promised, or nothing. @param {number} fromSales @param {number} fromOrders */
export function harmWords(fromSales, fromOrders) {
  const effects = [
    fromSales > 0 && `takes ${counted(fromSales, "unit")} out of sales`,
    fromOrders > 0 && `leaves orders short by ${counted(fromOrders, "unit")}`,
  ];
  return effects.filter(Boolean).join(" and ");
}

/** @param {Item} item */
export const shortAt = ({ locations }) =>
  locations.flatMap(({ location, shortfall }) => (shortfall > 0 ? location : [])).join(", ");

/** @param {Item} item */
export function itemBadge(item) {
  const { stopped, shortfall, available, in_sales, low_stock_threshold, components } = item;
  if (shortfall > 0) return badge("short", `Short by ${number(shortfall)} at ${shortAt(item)}`);
  if (stopped) return badge("stopped");
  if (components) return badge("kit");
  return low_stock_threshold !== null && available + in_sales <= low_stock_threshold && badge("low");
}
