// Finds reservations by id, buyer or payment.

import { get, nullIfMissing, route } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { moment, number, words } from "../lib/format.js";
import { buyerLink, href, link } from "../lib/links.js";
import { field, select, textInput, typed } from "../parts/controls.js";
import { empty, heading, loading, reservationBadge, twoLines } from "../parts/frame.js";
import { errorSlot } from "../parts/notices.js";
import { pagedList, table } from "../parts/table.js";

const STATES = ["held", "confirmed", "queued", "released", "expired", "rejected"];

/** @param {Reservation} reservation */
function cart({ lines, sale }) {
  const first = lines.slice(0, 2).map((line) => `${number(line.quantity)} × ${line.sku}`);
  return twoLines([...first, ...(lines.length > 2 ? [`${number(lines.length - 2)} more`] : [])].join(", "), sale);
}

/** @type {Column<Reservation>[]} */
const COLUMNS = [
  { label: "Reservation", cell: ({ id, created_at }) => twoLines(link("reservations", id), moment(created_at)) },
  { label: "State", cell: reservationBadge },
  { label: "Buyer", cell: ({ buyer }) => buyerLink(buyer) },
  { label: "Payment", cell: ({ payment }) => payment },
  { label: "Cart", kind: "wide", cell: cart },
];

/**
 * The text may be any of the three, so all are tried. A buyer can have many, and those are paged.
 * @param {{q?: string, sale?: string, state: string}} asked @param {AbortSignal} signal
 */
async function results({ q, sale, state }, signal) {
  /** @type {[Reservation | null, List<Reservation>] | []} */
  const [byId, byPayment] = q
    ? await Promise.all([
        get(route`reservations/${q}`, {}, signal).catch(nullIfMissing),
        get("reservations", { payment: q, sale, state, limit: 1000 }, signal),
      ])
    : [];
  /** @param {Reservation[]} listed */
  function show(listed) {
    const all = [
      ...(byId && (!sale || byId.sale === sale) && (!state || byId.state === state) ? [byId] : []),
      ...(byPayment?.data ?? []),
      ...listed,
    ];
    const found = [...new Map(all.map((reservation) => [reservation.id, reservation])).values()];
    if (found.length) return table(COLUMNS, found, (reservation) => reservation.id);
    return empty(
      q || sale || state ? "No reservation matches. Names must be exact." : "There are no reservations yet.",
    );
  }
  const list = pagedList({ path: () => "reservations", query: () => ({ buyer: q, sale, state }), signal, show });
  await list.restart();
  return list.element;
}

/** @param {Page} page */
export function reservationsPage({ root, query, signal }) {
  const text = textInput({ type: "search", maxlength: 255, value: query.get("q") });
  const sale = textInput({ maxlength: 255, value: query.get("sale"), placeholder: "Any" });
  const states = STATES.map((state) => /** @type {[string, string]} */ ([state, words(state)]));
  const state = select([["", "Any"], ...states], query.get("state") ?? "");
  const [found, error] = [h("div"), errorSlot()];
  let latest = 0;

  async function find() {
    const [turn, asked] = [++latest, { q: typed(text), sale: typed(sale), state: state.value }];
    history.replaceState(null, "", href("reservations", "", asked));
    patch(found, loading());
    try {
      const element = await results(asked, signal);
      if (turn !== latest) return;
      found.replaceChildren(element);
      error.report(null);
    } catch (failure) {
      if (turn !== latest) return;
      found.replaceChildren();
      error.report(failure);
    }
  }

  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    void find();
  }
  state.onchange = find;
  const fields = [field("Id, buyer or payment", text), field("Sale", sale), field("State", state)];
  const filters = h(
    "form",
    { class: "filters", role: "search", onsubmit },
    fields,
    h("button", { class: "primary" }, "Find"),
  );
  root.append(heading("Reservations"), h("div", { class: "card" }, filters, error.element, found));
  void find();
}
