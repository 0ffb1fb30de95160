// Feeds the chart: the whole span once, and from then on only what is new.

import { get, route } from "../lib/api.js";
import { now } from "../lib/clock.js";
import { chart } from "./chart.js";
import { select } from "./controls.js";
import { card, empty } from "./frame.js";

const FIRST_POINTS = 240;
const MAX_POINTS = 900;

/** Seconds from the opening, or back from now. @type {[string, string][]} */
const SPANS = [
  ["0", "Whole sale"],
  ["60", "First minute"],
  ["600", "First 10 minutes"],
  ["-3600", "Last hour"],
  ["-600", "Last 10 minutes"],
  ["-60", "Last minute"],
];

/** @param {number | null} time */
const text = (time) => time && new Date(time).toISOString();

/** @param {Page} page @param {() => void} refresh */
export function saleHistory({ name, signal }, refresh) {
  const drawn = chart(signal);
  const notYet = empty("The chart starts when the sale opens.");
  const span = select(SPANS);
  span.ariaLabel = "Time span";
  span.onchange = refresh;
  /** @type {Point[]} */
  let points = [];
  let shown = "";
  let opening = 0;

  /** @param {Query} query @returns {Promise<Point[]>} */
  const read = async (query) => (await get(route`sales/${name}/history`, query, signal)).points;

  /** @param {Sale} sale */
  async function update(sale) {
    const early = sale.state === "scheduled";
    notYet.hidden = !early;
    drawn.element.hidden = early;
    span.hidden ||= early;
    if (early) return;

    const length = 1000 * Number(span.value);
    const end = sale.state === "ended" ? Date.parse(sale.ended_at ?? sale.ends_at ?? "") : null;
    const start = length < 0 ? (end ?? now()) + length : null;
    const until = length > 0 ? opening + length : null;
    const isOver = end !== null || (until !== null && until < now());
    const wanted = `${isOver} ${length} ${sale.starts_at}`;
    const last = points.at(-1);
    // After a gap, as when the tab was hidden, two points would not tell what happened.
    const isBehind = !last || points.length > MAX_POINTS || now() - Date.parse(last.at) > 10_000;
    if (wanted !== shown || (isBehind && !isOver)) {
      points = await read({ since: text(start), until: text(until), points: FIRST_POINTS });
      shown = wanted;
      if (start === null && points[0]) opening = Date.parse(points[0].at);
    } else if (!isOver) {
      const fresh = await read({ since: last?.at, points: 2 });
      points = [...points, ...fresh.slice(1)].filter((point) => Date.parse(point.at) >= (start ?? 0));
    }
    span.hidden = false;
    drawn.show(points);
  }

  return { element: card("Units over time", [drawn.element, notYet], span), update };
}
