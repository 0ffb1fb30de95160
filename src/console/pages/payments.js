// The payments that bought nothing, settled or not.

import { h } from "../lib/dom.js";
import { href } from "../lib/links.js";
import { withStrays } from "../lib/payments.js";
import { field, select, textInput, typed } from "../parts/controls.js";
import { empty, heading } from "../parts/frame.js";
import { paymentTable } from "../parts/refused-payments.js";
import { pagedList } from "../parts/table.js";

/** @param {Page} page */
export function paymentsPage({ root, query, signal }) {
  const text = textInput({ type: "search", maxlength: 255, value: query.get("q") });
  const state = select(
    [
      ["", "Any"],
      ["false", "Not settled"],
      ["true", "Settled"],
    ],
    query.get("settled") ?? "",
  );
  const typedNow = () => ({ q: typed(text), settled: state.value });
  let asked = typedNow();

  /** Those that need a person come first. */
  function queries() {
    const { q, settled } = asked;
    const names = q ? [{ payment: q }, { reservation: q }] : [{}];
    const states = settled ? [settled] : ["false", "true"];
    return states.flatMap((settled) => names.flatMap((name) => withStrays({ ...name, settled })));
  }

  /** @param {UnmatchedPayment[]} read @returns {Content} */
  function show(read) {
    const rows = [...new Map(read.map((row) => [`${row.payment}\n${row.reservation}`, row])).values()];
    if (rows.length) return paymentTable(rows, list.refresh);
    if (!asked.q) return empty(asked.settled ? "No refused payment matches." : "No payment has been refused.");
    const orders = h("a", { href: href("reservations", "", { q: asked.q }) }, "Look among the reservations");
    return empty("No refused payment matches. Names must be exact.", orders);
  }
  const list = pagedList({ path: () => "unmatched-payments", query: queries, signal, show });

  /** @param {Event} event */
  function find(event) {
    event.preventDefault();
    asked = typedNow();
    history.replaceState(null, "", href("payments", "", asked));
    void list.restart();
  }
  state.onchange = find;
  const fields = [
    field("Payment or reservation", text),
    field("State", state),
    h("button", { class: "primary" }, "Find"),
  ];
  const filters = h("form", { class: "filters", role: "search", onsubmit: find }, fields);
  const about =
    "Each row is a reservation that a payment did not buy. That share of it is owed until the row is settled.";
  root.append(heading("Refused payments", { about }), h("div", { class: "card" }, filters, list.element));
  void list.restart();
}
