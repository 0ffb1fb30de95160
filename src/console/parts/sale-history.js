// Feeds the chart: the whole span once, and from then on only what is new.

import { get, route } from "../lib/api.js";
import { now } from "../lib/clock.js";
import { keepFresh } from "../lib/live.js";
import { chart } from "./chart.js";
import { select } from "./controls.js";
import { card, empty } from "./frame.js";
import { errorSlot } from "./notices.js";
import { total } from "./sale-figures.js";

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

/** It reads by itself, so that the sale can be steered whatever becomes of the chart. @param {Page} page */
export function saleHistory({ name, signal }) {
  const [drawn, error] = [chart(signal), errorSlot()];
  const notYet = empty("The chart starts when the sale opens.");
  const span = select(SPANS);
  span.ariaLabel = "Time span";
  /** @type {Sale | undefined} */
  let latest;
  const refresh = keepFresh(signal, 1000, () => latest && update(latest), error.report);
  span.onchange = refresh;
  /** @type {Point[]} */
  let points = [];
  let shown = "";
  let shownFigures = "";
  let opening = 0;

  /** @param {Query} query @returns {Promise<Point[]>} */
  const read = async (query) => (await get(route`sales/${name}/history`, query, signal)).points;

  /** An ended sale's line goes on while holds are paid and orders refunded. @param {Sale} sale */
  async function lastMovement({ ended_at, ends_at }) {
    const since = ended_at ?? ends_at ?? "";
    return Date.parse((await read({ since, points: 2 })).at(-1)?.at ?? since);
  }

  /** @param {Sale} sale */
  async function update(sale) {
    const early = sale.state === "scheduled";
    notYet.hidden = !early;
    drawn.element.hidden = early;
    span.hidden ||= early;
    if (early) {
      shown = "";
      return;
    }

    const length = 1000 * Number(span.value);
    const until = length > 0 ? opening + length : null;
    const [hasEnded, isOver] = [sale.state === "ended", until !== null && until < now()];
    const wanted = `${hasEnded} ${isOver} ${length} ${sale.starts_at}`;
    const figures = `${total(sale, "available")} ${total(sale, "held")} ${total(sale, "sold")}`;
    if (wanted === shown && (isOver || (hasEnded && figures === shownFigures))) return;

    const start = length < 0 ? (hasEnded ? await lastMovement(sale) : now()) + length : null;
    const last = points.at(-1);
    // After a gap, as when the tab was hidden, two points would not tell what happened.
    const isBehind = !last || points.length > MAX_POINTS || now() - Date.parse(last.at) > 10_000;
    if (wanted !== shown || isBehind) {
      points = await read({ since: text(start), until: text(until), points: FIRST_POINTS });
      if (start === null && points[0]) opening = Date.parse(points[0].at);
    } else {
      const fresh = await read({ since: last.at, points: 2 });
      points = [...points, ...fresh.slice(1)].filter((point) => Date.parse(point.at) >= (start ?? 0));
    }
    [shown, shownFigures] = [wanted, figures];
    span.hidden = false;
    drawn.show(points);
  }

  /** @param {Sale} sale */
  function follow(sale) {
    const isFirst = !latest;
    latest = sale;
    if (isFirst) refresh();
  }

  notYet.hidden = true;
  return { element: card("Units over time", [error.element, drawn.element, notYet], span), follow };
}
