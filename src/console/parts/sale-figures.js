// What both the list of sales and a sale's page say about a sale.

import { now } from "../lib/clock.js";
import { svg } from "../lib/dom.js";
import { countdown } from "../lib/format.js";
import { badge } from "./frame.js";

/** @type {Record<string, string>} */
export const MODES = { instant: "First come, first served", queue: "Queue", draw: "Draw" };

/** @param {Sale} sale @param {SaleFigure} figure */
export const total = (sale, figure) => sale.items.reduce((sum, item) => sum + item[figure], 0);

/** Buyers may ask to wait in any mode. @param {Sale} sale */
export const hasQueue = (sale) => sale.mode !== "instant" || sale.waiting > 0 || sale.wait_for_refunds;

/** To the API, a sale in its presale is still scheduled. @param {Sale} sale */
export const saleBadge = ({ state, presale_at }) =>
  badge(state === "scheduled" && presale_at && Date.parse(presale_at) <= now() ? "presale" : state);

/** The next thing that the clock brings, if any. @param {Sale} sale */
export function nextMoment(sale) {
  if (sale.state === "ended") return null;
  const coming = [
    { label: "Presale in", at: sale.presale_at },
    { label: "Opens in", at: sale.starts_at },
    { label: "Draws in", at: sale.draws_at },
    { label: "Ends in", at: sale.ends_at },
  ].find(({ at }) => at && Date.parse(at) > now());
  return coming?.at ? { label: coming.label, at: coming.at, left: countdown(Date.parse(coming.at) - now()) } : null;
}

/** A bar of parts, each with its colour's class. @param {Record<string, number>} parts @param {number} whole */
export function meter(parts, whole) {
  let start = 0;
  const rects = Object.entries(parts).map(([name, units]) => {
    const [x, width] = [start, whole ? (100 * units) / whole : 0];
    start += width;
    return svg("rect", { class: name, x: `${x}%`, width: `${width}%`, height: "100%" });
  });
  return svg("svg", { class: "meter", "aria-hidden": "true" }, rects);
}
