// One reservation: its cart, and what has happened to it.

import { get, getAll, route } from "../lib/api.js";
import { now } from "../lib/clock.js";
import { h, patch } from "../lib/dom.js";
import { countdown, moment, number, roughDuration } from "../lib/format.js";
import { buyerLink, link } from "../lib/links.js";
import { card, facts, metadataCard, reservationBadge, shortJson, twoLines } from "../parts/frame.js";
import { componentList } from "../parts/kit.js";
import { livePage } from "../parts/live-page.js";
import { reservationActions } from "../parts/reservation-actions.js";
import { reservationTroubles } from "../parts/reservation-troubles.js";
import { numberColumn, shortTable } from "../parts/table.js";
import { timeline } from "../parts/timeline.js";

/** @param {Line} line */
function lineItem({ sku, location, components, item_metadata }) {
  const units = components ? ["Kit of ", componentList(components)] : location && `at ${location}`;
  return [twoLines(link("items", sku), units), shortJson(item_metadata)];
}

/** @type {Column<Line>[]} */
const LINES = [
  { label: "Item", cell: lineItem },
  { label: "From", cell: ({ sale }) => (sale ? link("sales", sale) : "Ordinary stock") },
  numberColumn("Units", (line) => line.quantity),
  numberColumn("Shipped", (line) => line.fulfilled),
  numberColumn("Refunded", (line) => line.refunded),
  numberColumn("Returned", (line) => line.returned),
];

/** @param {Reservation} reservation */
function details(reservation) {
  const { state, buyer, sale, payment, created_at, confirmed_at, expires_at, position } = reservation;
  const wait = reservation.estimated_wait_seconds;
  return facts({
    Buyer: buyer && buyerLink(buyer),
    Sale: sale && link("sales", sale),
    Payment: payment && link("payments", payment),
    Made: moment(created_at),
    Paid: confirmed_at && moment(confirmed_at),
    "Time to pay": state === "held" && expires_at && countdown(Date.parse(expires_at) - now()),
    "Place in the queue": state === "queued" && (position ? number(position) : "Not yet drawn"),
    "Estimated wait": wait !== undefined && `About ${roughDuration(wait)}`,
  });
}

/** @param {Page} page */
export function reservationPage(page) {
  const { name, signal } = page;
  const [cart, steps, side] = [h("div"), h("div"), h("div", { class: "page" })];
  const troubles = reservationTroubles(signal);
  let told = "";

  async function update() {
    /** @type {Reservation} */
    const reservation = await get(route`reservations/${name}`, {}, signal);
    troubles.follow(reservation);
    const stage = `${reservation.version} ${reservation.state}`;
    if (stage !== told) {
      const [entries, changes] = await Promise.all([
        getAll(route`reservations/${name}/ledger`, {}, signal),
        getAll(route`reservations/${name}/changes`, {}, signal),
      ]);
      patch(steps, timeline(reservation, entries, changes));
      told = stage;
    }
    patch(cart, card("Cart", shortTable(LINES, reservation.lines)));
    patch(side, card("Details", details(reservation)), metadataCard(reservation.metadata));
    return { badge: reservationBadge(reservation), actions: reservationActions(reservation, signal, refresh) };
  }

  const main = h("div", { class: "page" }, cart, card("Timeline", steps));
  const body = [troubles.element, h("div", { class: "split" }, main, side)];
  const refresh = livePage(page, { back: "reservations", interval: 1000, body, update });
}
