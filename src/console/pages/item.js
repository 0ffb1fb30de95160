// One item: its figures, the orders that it cannot fill, and its ledger.

import { get, route } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { actorName, moment, number, signed, words } from "../lib/format.js";
import { buyerLink, href, link } from "../lib/links.js";
import { can } from "../lib/session.js";
import { button, linkButton } from "../parts/controls.js";
import { badge, card, empty, tile, tiles, twoLines } from "../parts/frame.js";
import { deleteItem, itemActions } from "../parts/item-actions.js";
import { FIGURE_COLUMNS, FIGURES, itemBadge } from "../parts/item-figures.js";
import { livePage } from "../parts/live-page.js";
import { whatHappened } from "../parts/movements.js";
import { releaseHolds } from "../parts/release-holds.js";
import { numberColumn, pagedList, table } from "../parts/table.js";

const NOTES = {
  on_hand: "on the shelf",
  available: "free to reserve",
  in_sales: "set aside",
  held: "awaiting payment",
  committed: "paid, not shipped",
  shortfall: "promised, missing",
};

/** @param {Movement} entry */
function changes(entry) {
  const changed = FIGURES.filter((figure) => entry[figure] !== 0);
  return changed.map((figure) =>
    h("span", { class: "change" }, h("b", {}, signed(entry[figure])), ` ${words(figure).toLowerCase()}`),
  );
}

/** @param {Movement} entry */
function subject({ reservation, sale }) {
  return reservation ? twoLines(link("reservations", reservation), sale) : sale && link("sales", sale);
}

/** @type {Column<Movement>[]} */
const LEDGER = [
  { label: "What", cell: (entry) => twoLines(whatHappened(entry), entry.reason) },
  { label: "Change", kind: "wide", cell: (entry) => twoLines(changes(entry), `at ${entry.location}`) },
  { label: "For", cell: subject },
  { label: "When", cell: (entry) => twoLines(moment(entry.at), `by ${actorName(entry.actor)}`) },
];

/** @type {Column<AtRisk>[]} */
const AT_RISK = [
  { label: "Reservation", cell: (order) => link("reservations", order.id) },
  { label: "State", cell: (order) => badge(order.state) },
  { label: "Buyer", cell: (order) => buyerLink(order.buyer) },
  { label: "Location", cell: (order) => order.location },
  numberColumn("Missing", (order) => order.quantity),
];

/** @type {Column<Item["locations"][number]>[]} */
const LOCATIONS = [{ label: "Location", cell: (place) => place.location }, ...FIGURE_COLUMNS];

/** @type {Column<Component>[]} */
const COMPONENTS = [
  { label: "Item", cell: ({ sku }) => link("items", sku) },
  numberColumn("Units in one kit", ({ quantity }) => quantity),
];

/** A sale sets aside a kit's components, and lists the kit. @param {Item} item */
const saleOf = ({ sku, components }) => (components ? { sku: components.map((part) => part.sku), kit: sku } : { sku });

/** @param {Item} item */
function figures(item) {
  if (item.components) {
    const made = tile("Can be made", number(item.available), { note: "of its components' available units" });
    return [tiles(made), card("Components", table(COMPONENTS, item.components))];
  }
  /** @param {Figure} figure */
  const toneOf = (figure) => figure === "shortfall" && item.shortfall > 0 && "bad";
  return tiles(FIGURES.map((key) => tile(words(key), number(item[key]), { note: NOTES[key], tone: toneOf(key) })));
}

/** @param {Page} page */
export function itemPage(page) {
  const { name, signal } = page;
  const ledger = pagedList({
    path: () => route`items/${name}/ledger`,
    query: () => ({ newest_first: true }),
    signal,
    show: (/** @type {Movement[]} */ entries) =>
      entries.length
        ? table(LEDGER, entries, (entry) => `${entry.at} ${entry.reservation}`)
        : empty("Nothing has moved yet."),
  });
  const atRisk = pagedList({
    path: () => route`items/${name}/at-risk`,
    signal,
    show: (/** @type {AtRisk[]} */ orders) => table(AT_RISK, orders),
  });
  const [top, risks] = [h("div", { class: "page" }), card("Orders without units", atRisk.element)];
  const movements = card("Ledger", ledger.element);
  let seen = "";

  async function update() {
    /** @type {Item} */
    const item = await get(route`items/${name}`, {}, signal);
    // The lists cost more than the item, and seldom change without it.
    if (seen !== JSON.stringify(item)) {
      const read = await Promise.all([ledger.refresh(), item.shortfall === 0 || atRisk.refresh()]);
      if (read.every(Boolean)) seen = JSON.stringify(item);
    }
    patch(
      top,
      figures(item),
      !item.components && item.locations.length > 1 && card("Locations", table(LOCATIONS, item.locations)),
    );
    // A kit moves in the ledgers of its components.
    movements.hidden = item.components !== null;
    risks.hidden = item.shortfall === 0;
    const actions = [
      can("stock") && itemActions(item, signal, refresh),
      can("steer") && linkButton("Put on sale", href("new-sale", "", saleOf(item))),
      can("steer") &&
        (item.held > 0 || item.components) &&
        button("Release holds", () => releaseHolds({ sku: name }, refresh), { tone: "warning" }),
      can("stock") && button("Delete", () => deleteItem(item), { tone: "warning" }),
    ];
    const orders = h("a", { href: href("reservations", "", { sku: name }) }, "See reservations");
    return { badge: itemBadge(item), about: [item.name && [h("bdi", {}, item.name), " · "], orders], actions };
  }

  const body = [top, risks, movements];
  const refresh = livePage(page, { back: "items", interval: 3000, body, update });
}
