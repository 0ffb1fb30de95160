// Feeds the chart: the whole span once, and from then on only what is new.

import { get, route } from "../lib/api.js";
import { now } from "../lib/clock.js";
import { chart } from "./chart.js";
import { select } from "./controls.js";
import { card, empty } from "./frame.js";

const FIRST_POINTS = 240;
const MAX_POINTS = 900;

/** @type {[string, string][]} */
const SPANS = [
  ["0", "Whole sale"],
  ["3600", "Last hour"],
  ["600", "Last 10 minutes"],
  ["60", "Last minute"],
];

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

  /** @param {Query} query @returns {Promise<Point[]>} */
  const read = async (query) => (await get(route`sales/${name}/history`, query, signal)).data;

  /** @param {Sale} sale */
  async function update(sale) {
    const [ended, early] = [sale.state === "ended", sale.state === "scheduled"];
    notYet.hidden = !early;
    drawn.element.hidden = early;
    span.hidden = early || ended;
    if (early) return;

    const start = ended || span.value === "0" ? null : now() - 1000 * Number(span.value);
    const wanted = `${ended} ${span.value} ${sale.starts_at}`;
    const last = points.at(-1);
    // After a gap, as when the tab was hidden, two points would not tell what happened.
    const isBehind = !last || points.length > MAX_POINTS || now() - Date.parse(last.at) > 10_000;
    if (wanted !== shown || (isBehind && !ended)) {
      points = await read({ since: start && new Date(start).toISOString(), points: FIRST_POINTS });
      shown = wanted;
    } else if (!ended) {
      const fresh = await read({ since: last?.at, points: 2 });
      points = [...points, ...fresh.slice(1)].filter((point) => Date.parse(point.at) >= (start ?? 0));
    }
    drawn.show(points);
  }

  return { element: card("Units over time", [drawn.element, notYet], span), update };
}
