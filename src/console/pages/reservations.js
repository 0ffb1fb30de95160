// Finds reservations by id, buyer, payment or item.

import { get, nullIfMissing, route } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { href } from "../lib/links.js";
import { outlastOutage } from "../lib/live.js";
import { refusedPayments } from "../lib/payments.js";
import { can } from "../lib/session.js";
import { field, linkButton, select, textInput, typed } from "../parts/controls.js";
import { card, empty, heading, loading, remark } from "../parts/frame.js";
import { errorSlot } from "../parts/notices.js";
import { paymentTable } from "../parts/refused-payments.js";
import { reservationTable, salesOf } from "../parts/reservation-table.js";
import { pagedList } from "../parts/table.js";

const STATES = ["held", "confirmed", "queued", "released", "expired", "rejected"];

/** @typedef {{sale?: string, sku?: string, state: string}} Filters */

/** @param {Reservation} reservation @param {Filters} filters */
function passes(reservation, { sale, sku, state }) {
  const skus = reservation.lines.flatMap((line) => [line, ...(line.components ?? [])]).map((part) => part.sku);
  return (
    (!sale || salesOf(reservation).includes(sale)) &&
    (!sku || skus.includes(sku)) &&
    (!state || reservation.state === state)
  );
}

/**
 * The text may be any of the three, so all are tried. A buyer can have many, and those are paged.
 * @param {Filters & {q?: string}} asked @param {AbortSignal} signal
 */
async function results({ q, ...filters }, signal) {
  const query = { ...filters, newest_first: true };
  /** @type {[Reservation | null, List<Reservation>] | []} */
  const [byId, byPayment] = q
    ? await Promise.all([
        get(route`reservations/${q}`, {}, signal).catch(nullIfMissing),
        get("reservations", { ...query, payment: q, limit: 1000 }, signal),
      ])
    : [];
  /** @param {Reservation[]} listed */
  function show(listed) {
    const all = [...(byId && passes(byId, filters) ? [byId] : []), ...(byPayment?.data ?? []), ...listed];
    const found = [...new Map(all.map((reservation) => [reservation.id, reservation])).values()];
    if (found.length) return reservationTable(found);
    if (!q && !Object.values(filters).some(Boolean)) return empty("There are no reservations yet.");
    const buyer =
      q && can("steer") && h("a", { href: href("buyers", q) }, "See what is stored about a buyer of this name");
    return empty("No reservation matches. Names must be exact.", buyer);
  }
  const list = pagedList({ path: () => "reservations", query: () => ({ ...query, buyer: q }), signal, show });
  await list.restart();
  return list.element;
}

/** @param {string | undefined} q @param {AbortSignal} signal */
async function refusalsNaming(q, signal) {
  if (!q) return [];
  const [ofPayment, ofOrder] = await Promise.all([
    refusedPayments({ payment: q }, signal),
    refusedPayments({ reservation: q }, signal),
  ]);
  return [...ofPayment, ...ofOrder.filter(({ payment }) => payment !== q)];
}

/** @param {Page} page */
export function reservationsPage({ root, query, signal }) {
  const text = textInput({ type: "search", maxlength: 255, value: query.get("q") });
  const sale = textInput({ maxlength: 255, value: query.get("sale"), placeholder: "Any" });
  const sku = textInput({ maxlength: 255, value: query.get("sku"), placeholder: "Any" });
  const states = STATES.map((state) => /** @type {[string, string]} */ ([state, words(state)]));
  const state = select([["", "Any"], ...states], query.get("state") ?? "");
  const [found, refused, error] = [h("div"), h("div"), errorSlot()];
  let search = new AbortController();

  function find() {
    search.abort();
    search = new AbortController();
    const stop = AbortSignal.any([signal, search.signal]);
    const asked = { q: typed(text), sale: typed(sale), sku: typed(sku), state: state.value };
    history.replaceState(null, "", href("reservations", "", asked));
    found.replaceChildren(loading());
    refused.hidden = true;
    async function work() {
      const [element, payments] = await Promise.all([results(asked, stop), refusalsNaming(asked.q, stop)]);
      if (stop.aborted) return;
      found.replaceChildren(element);
      patch(
        refused,
        payments.length > 0 &&
          card("Refused payments", paymentTable(payments, find), remark("The buyer was charged for these")),
      );
      refused.hidden = payments.length === 0;
    }
    void outlastOutage(stop, work, (failure) => {
      if (failure) found.replaceChildren();
      error.report(failure);
    });
  }

  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    find();
  }
  state.onchange = find;
  const fields = [field("Id, buyer or payment", text), field("Sale", sale), field("SKU", sku), field("State", state)];
  const filters = h(
    "form",
    { class: "filters", role: "search", onsubmit },
    fields,
    h("button", { class: "primary" }, "Find"),
  );
  const actions = can("steer") && linkButton("Adopt orders", href("adopt"));
  root.append(
    heading("Reservations", { actions }),
    h("div", { class: "card" }, filters, error.element, found),
    refused,
  );
  find();
}
