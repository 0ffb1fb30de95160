// One reservation: its cart, and what has happened to it.

import { get, route } from "../lib/api.js";
import { now } from "../lib/clock.js";
import { h, patch } from "../lib/dom.js";
import { actorName, countdown, moment, number, signed, words } from "../lib/format.js";
import { buyerLink, link } from "../lib/links.js";
import { card, facts, reservationBadge, twoLines } from "../parts/frame.js";
import { livePage } from "../parts/live-page.js";
import { whatHappened } from "../parts/movements.js";
import { reservationActions } from "../parts/reservation-actions.js";
import { numberColumn, pagedList, shortTable } from "../parts/table.js";

/** @type {Column<Line>[]} */
const LINES = [
  { label: "Item", cell: (line) => twoLines(link("items", line.sku), line.location && `at ${line.location}`) },
  numberColumn("Units", (line) => line.quantity),
  numberColumn("Shipped", (line) => line.fulfilled),
  numberColumn("Refunded", (line) => line.refunded),
  numberColumn("Returned", (line) => line.returned),
];

/** @param {string} title @param {Content[]} details */
const step = (title, ...details) =>
  h(
    "li",
    {},
    h("b", {}, title),
    details.map((detail) => detail && h("span", { class: "second" }, detail)),
  );

/** @param {Movement} entry @param {Movement[]} rest of the same call */
function movementStep(entry, rest) {
  /** @param {Movement} moved */
  const units = ({ kind, held, quantity, sku }) => `${kind === "amend" ? signed(held) : number(quantity)} × ${sku}`;
  const [title, cart] = [whatHappened(entry), [entry, ...rest].map(units).join(", ")];
  return step(title, cart, entry.reason, `${moment(entry.at)}, by ${actorName(entry.actor)}`);
}

/** The ledger has every step that moved units. The rest are read from the reservation. @param {Reservation} reservation @param {Movement[]} entries */
function timeline({ state, created_at, expires_at, reason }, entries) {
  const [first, last] = [entries.at(0), entries.at(-1)];
  const waited = !first || Date.parse(first.at) - Date.parse(created_at) > 1000;
  // One call writes an entry for each line of the cart.
  const calls = Map.groupBy(entries, (entry) => `${entry.at} ${entry.kind}`);
  const steps = [...calls.values()].map(([entry, ...rest]) => entry && movementStep(entry, rest));
  return h(
    "ol",
    { class: "timeline" },
    waited && step("Asked", moment(created_at)),
    steps,
    state === "released" && last?.kind !== "release" && step("Released"),
    state === "rejected" && step("Turned away", reason && words(reason)),
    state === "held" && expires_at && h("li", { class: "ahead" }, twoLines("Expires unless paid", moment(expires_at))),
  );
}

/** @param {Reservation} reservation */
function details({ state, buyer, sale, payment, created_at, expires_at, position }) {
  return facts({
    Buyer: buyerLink(buyer),
    Sale: sale && link("sales", sale),
    Payment: payment,
    Made: moment(created_at),
    "Time to pay": state === "held" && expires_at && countdown(Date.parse(expires_at) - now()),
    "Place in the queue": state === "queued" && (position ? number(position) : "Not yet drawn"),
  });
}

/** @param {Page} page */
export function reservationPage(page) {
  const { name, signal } = page;
  const [cart, side] = [h("div"), h("div", { class: "page" })];
  /** @type {Reservation | undefined} */
  let shown;
  let toldVersion = 0;
  const ledger = pagedList({
    path: () => route`reservations/${name}/ledger`,
    signal,
    show: (/** @type {Movement[]} */ entries) => shown && timeline(shown, entries),
  });

  async function update() {
    /** @type {Reservation} */
    const reservation = await get(route`reservations/${name}`, {}, signal);
    shown = reservation;
    if (reservation.version !== toldVersion && (await ledger.refresh())) toldVersion = reservation.version;
    const { metadata } = reservation;
    patch(cart, card("Cart", shortTable(LINES, reservation.lines)));
    patch(
      side,
      card("Details", details(reservation)),
      metadata !== null && card("Metadata", h("pre", {}, JSON.stringify(metadata, null, 2))),
    );
    return { badge: reservationBadge(reservation), actions: reservationActions(reservation, refresh) };
  }

  const body = h("div", { class: "split" }, h("div", { class: "page" }, cart, card("Timeline", ledger.element)), side);
  const refresh = livePage(page, { back: "reservations", interval: 1000, body, update });
}
