// One sale, live.

import { get, route } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { counted, moment, number, percent, words } from "../lib/format.js";
import { href } from "../lib/links.js";
import { keepFresh } from "../lib/live.js";
import { can } from "../lib/session.js";
import { button } from "../parts/controls.js";
import { card, empty, listed, metadataCard, remark, tile, tiles } from "../parts/frame.js";
import { livePage } from "../parts/live-page.js";
import { errorSlot } from "../parts/notices.js";
import { deleteSale, saleActions } from "../parts/sale-actions.js";
import { hasQueue, MODES, meter, nextMoment, saleBadge, total } from "../parts/sale-figures.js";
import { saleHistory } from "../parts/sale-history.js";
import { saleItems } from "../parts/sale-items.js";
import { saleRecord } from "../parts/sale-record.js";
import { rulesCard } from "../parts/sale-rules.js";

const RATE_OVER_MS = 5000;

/** @type {Record<string, string>} */
const OUTCOME_COLOURS = { held: "sold", queued: "available", busy: "bad", internal_error: "bad" };

/** @param {Sale} sale */
function figures(sale) {
  const [quantity, sold, next] = [total(sale, "quantity"), total(sale, "sold"), nextMoment(sale)];
  const free = sale.state === "ended" ? "handed_back" : "available";
  const planned = total(sale, "planned");
  return tiles(
    planned > 0 && tile("Planned", number(planned), { note: "still in ordinary stock" }),
    tile(words(free), number(total(sale, free)), { tone: "available", note: `of ${counted(quantity, "unit")}` }),
    tile("Held", number(total(sale, "held")), { tone: "held", note: "awaiting payment" }),
    tile("Sold", number(sold), { tone: "sold", note: `${percent(sold, quantity)} of the sale` }),
    hasQueue(sale) &&
      tile("Waiting", number(sale.waiting), {
        note: sale.draw && !sale.draw.drawn_at ? "in the draw" : "in the queue",
      }),
    next && tile(next.label, next.left, { note: moment(next.at) }),
  );
}

/** @param {Outcome[]} outcomes @param {number} all */
function outcomeList(outcomes, all) {
  if (!outcomes.length) return empty("Nobody has asked yet.");
  const rows = outcomes.map(({ code, requests }) =>
    h(
      "li",
      { "data-key": code },
      h("span", {}, words(code)),
      h("b", {}, number(requests)),
      h("span", { class: "muted" }, percent(requests, all)),
      meter({ [OUTCOME_COLOURS[code] ?? "plain"]: requests }, all),
    ),
  );
  return h("ul", { class: "outcomes" }, rows);
}

/** Requests a second, over the last few. Null until there are two readings. */
function rateMeter() {
  /** @type {{at: number, count: number}[]} */
  let readings = [];
  /** @param {number} count */
  return (count) => {
    const at = performance.now();
    readings = [...readings.filter((reading) => at - reading.at < RATE_OVER_MS), { at, count }];
    const [first] = readings;
    return first && at - first.at > 1500 ? Math.round((1000 * (count - first.count)) / (at - first.at)) : null;
  };
}

/** @param {Sale} sale */
function about(sale) {
  const { sale: name, mode } = sale;
  const queue = mode === "draw" ? "How the draw came out" : "How the queue came out";
  const parts = [
    MODES[mode],
    h("a", { href: href("reservations", "", { sale: name }) }, "See reservations"),
    h("a", { href: href("report", name) }, "Report"),
    hasQueue(sale) && h("a", { href: href("queue", name) }, queue),
  ];
  return listed(parts.filter(Boolean), " · ");
}

/** @param {Page} page */
export function salePage(page) {
  const { name, signal } = page;
  const [top, requests, side] = [h("div"), h("div"), h("div", { class: "page" })];
  const [record, history, items] = [saleRecord(page), saleHistory(page), saleItems(signal, showChange)];
  const [rateOf, requestsError, summary] = [rateMeter(), errorSlot(), remark(null)];
  /** @type {Sale | undefined} */
  let latest;
  let hasAdmitted = true;

  async function updateRequests() {
    /** @type {{outcomes: Outcome[]}} */
    const { outcomes } = await get(route`sales/${name}/outcomes`, {}, signal);
    const all = outcomes.reduce((sum, outcome) => sum + outcome.requests, 0);
    const rate = rateOf(all);
    patch(summary, all > 0 && [`${number(all)} in all`, rate ? ` · ${number(rate)} a second` : ""]);
    patch(requests, outcomeList(outcomes, all));
    hasAdmitted = outcomes.some(({ code }) => code === "held" || code === "queued");
  }

  async function update() {
    /** @type {Sale} */
    const sale = await get(route`sales/${name}`, {}, signal);
    latest = sale;
    history.follow(sale);
    items.show(sale);
    patch(top, figures(sale));
    patch(side, rulesCard(sale), metadataCard(sale.metadata));
    const looksUnused = !hasAdmitted && total(sale, "held") + total(sale, "sold") + sale.waiting === 0;
    const actions = can("steer") && [
      sale.state !== "ended" && saleActions(sale, showChange),
      looksUnused && button("Delete", () => deleteSale(sale), { tone: "warning" }),
    ];
    return { badge: saleBadge(sale), about: about(sale), actions };
  }

  function showChange() {
    refresh();
    record.refresh();
  }

  const activity = [history.element, card("Requests", [requestsError.element, requests], summary)];
  const bottom = h("div", { class: "split" }, h("div", { class: "page" }, record.element), side);
  const body = [record.short, top, h("div", { class: "split" }, activity), items.element, bottom];
  keepFresh(signal, 1000, updateRequests, requestsError.report);
  const refresh = livePage(page, { back: "sales", interval: 1000, body, update });
  // The countdown keeps its beat whatever the network does.
  keepFresh(signal, 250, () => latest && patch(top, figures(latest)));
}
