// One sale, live.

import { get, route } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { counted, duration, moment, number, percent, words } from "../lib/format.js";
import { href, link } from "../lib/links.js";
import { keepFresh } from "../lib/live.js";
import { can } from "../lib/session.js";
import { badge, card, empty, facts, tile, tiles } from "../parts/frame.js";
import { livePage } from "../parts/live-page.js";
import { saleActions } from "../parts/sale-actions.js";
import { MODES, meter, nextMoment, total } from "../parts/sale-figures.js";
import { saleHistory } from "../parts/sale-history.js";
import { numberColumn, shortTable } from "../parts/table.js";

const RATE_OVER_MS = 5000;

/** @type {Record<string, string>} */
const OUTCOME_COLOURS = { held: "sold", queued: "available", busy: "bad", internal_error: "bad" };

/** Buyers may ask to wait in any mode. @param {Sale} sale */
const hasLine = (sale) => sale.mode !== "instant" || sale.waiting > 0;

/** @param {Sale} sale */
function figures(sale) {
  const [quantity, sold, next] = [total(sale, "quantity"), total(sale, "sold"), nextMoment(sale)];
  const free = sale.state === "ended" ? "handed_back" : "available";
  return tiles(
    tile(words(free), number(total(sale, free)), { tone: "available", note: `of ${counted(quantity, "unit")}` }),
    tile("Held", number(total(sale, "held")), { tone: "held", note: "awaiting payment" }),
    tile("Sold", number(sold), { tone: "sold", note: `${percent(sold, quantity)} of the sale` }),
    hasLine(sale) &&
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

/** @param {Sale} sale */
function itemTable(sale) {
  /** @type {SaleFigure[]} */
  const occasional = ["waiting", "lost", "handed_back"];
  /** @type {SaleFigure[]} */
  const shown = ["quantity", "available", "held", "sold", ...occasional.filter((figure) => total(sale, figure) > 0)];
  /** @type {Column<SaleItem>[]} */
  const columns = [
    { label: "SKU", cell: (item) => link("items", item.sku) },
    ...shown.map((figure) => numberColumn(words(figure), (/** @type {SaleItem} */ item) => item[figure])),
  ];
  return shortTable(columns, sale.items);
}

/** @param {Sale} sale */
function rules(sale) {
  const [draw, end] = [sale.draw, sale.ended_at ?? sale.ends_at];
  return facts({
    Opens: sale.starts_at && moment(sale.starts_at),
    [sale.ended_at ? "Ended" : "Ends"]: end ? moment(end) : "When you end it",
    "Limit per buyer": sale.limit_per_buyer ? counted(sale.limit_per_buyer, "unit") : "None",
    "A hold lasts": duration(sale.hold_seconds),
    "Holds per buyer": sale.holds_per_buyer != null && number(sale.holds_per_buyer),
    "Longest line": hasLine(sale) && number(sale.max_waiting),
    "Longest wait": hasLine(sale) && duration(sale.max_wait_seconds),
    "Proof of work": sale.proof_of_work != null && `Up to ${number(sale.proof_of_work)} tries`,
    [draw?.drawn_at ? "Drawn" : "Draws"]: sale.draws_at && moment(draw?.drawn_at ?? sale.draws_at),
    Entries: draw?.entries != null && number(draw.entries),
    "Seed's hash": draw && h("code", {}, draw.seed_hash),
    Seed: draw?.seed && h("code", {}, draw.seed),
  });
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

/** @param {Page} page */
export function salePage(page) {
  const { name, signal } = page;
  const [top, requests, bottom] = [h("div"), h("div"), h("div", { class: "split" })];
  const history = saleHistory(page, () => refresh());
  const rateOf = rateMeter();
  /** @type {Sale | undefined} */
  let latest;

  async function update() {
    /** @type {[Sale, {outcomes: Outcome[]}]} */
    const [sale, { outcomes }] = await Promise.all([
      get(route`sales/${name}`, {}, signal),
      get(route`sales/${name}/outcomes`, {}, signal),
    ]);
    await history.update(sale);
    latest = sale;
    patch(top, figures(sale));

    const all = outcomes.reduce((sum, outcome) => sum + outcome.requests, 0);
    const rate = rateOf(all);
    const summary =
      all > 0 && h("span", { class: "muted" }, `${number(all)} in all`, rate ? ` · ${number(rate)} a second` : "");
    patch(requests, card("Requests", outcomeList(outcomes, all), summary));
    const reservations = h("a", { href: href("reservations", "", { sale: name }) }, "See reservations");
    patch(bottom, card("Items", itemTable(sale), reservations), card("Rules", rules(sale)));
    const actions = can("steer") && sale.state !== "ended" && saleActions(sale, refresh);
    return { badge: badge(sale.state), about: MODES[sale.mode], actions };
  }

  const body = [top, h("div", { class: "split" }, history.element, requests), bottom];
  const refresh = livePage(page, { back: "sales", interval: 1000, body, update });
  // The countdown keeps its beat whatever the network does.
  keepFresh(signal, 250, () => latest && patch(top, figures(latest)));
}
