// What is amiss with a reservation, and does not show in it: missing units, and payments that were refused.

import { getAll, route } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { itemsNamed } from "../lib/items.js";
import { link } from "../lib/links.js";
import { keepFresh } from "../lib/live.js";
import { refusedPayments } from "../lib/payments.js";
import { card, listed, remark } from "./frame.js";
import { errorSlot } from "./notices.js";
import { paymentTable } from "./refused-payments.js";

/** @param {Reservation} reservation @param {AbortSignal} signal */
async function missingUnits({ id, state, lines }, signal) {
  if (state !== "held" && state !== "confirmed") return [];
  const open = lines.filter(({ quantity, fulfilled, refunded }) => quantity > fulfilled + refunded);
  const items = await itemsNamed(
    open.flatMap((line) => line.components ?? [line]).map(({ sku }) => sku),
    signal,
  );
  /** @param {Item} item */
  async function missingOf({ sku }) {
    /** @type {AtRisk[]} */
    const orders = await getAll(route`items/${sku}/at-risk`, {}, signal);
    return orders.filter((order) => order.id === id).map((order) => ({ ...order, sku }));
  }
  return (await Promise.all(items.filter(({ shortfall }) => shortfall > 0).map(missingOf))).flat();
}

/** @param {AtRisk & {sku: string}} missing */
const missingWords = ({ quantity, sku, location }) => [`${number(quantity)} × `, link("items", sku), ` at ${location}`];

/** @param {AbortSignal} signal */
export function reservationTroubles(signal) {
  const [risk, payments, error] = [h("p", { class: "notice bad" }), h("div", { hidden: true }), errorSlot()];
  /** @type {Reservation | undefined} */
  let latest;

  async function read() {
    if (!latest) return;
    const [missing, refused] = await Promise.all([
      missingUnits(latest, signal),
      refusedPayments({ reservation: latest.id }, signal),
    ]);
    patch(
      risk,
      missing.length > 0 && [
        h("b", {}, "At risk."),
        " A shortfall leaves it without ",
        listed(missing.map(missingWords)),
        ".",
      ],
    );
    patch(
      payments,
      refused.length > 0 &&
        card(
          "Refused payments",
          paymentTable(refused, refresh),
          remark("The buyer was charged, and these did not buy it"),
        ),
    );
    payments.hidden = refused.length === 0;
  }
  const refresh = keepFresh(signal, 4000, read, error.report);

  return {
    element: [error.element, risk, payments],
    /** @param {Reservation} reservation */
    follow(reservation) {
      const hasChanged = reservation.version !== latest?.version;
      latest = reservation;
      if (hasChanged) refresh();
    },
  };
}
