// Payments that bought nothing: listed, and settled.

import { mayHaveWorked, route, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { actorName, moment, words } from "../lib/format.js";
import { buyerLink, link } from "../lib/links.js";
import { fateOf, refusedPayments } from "../lib/payments.js";
import { can, isOwnActor } from "../lib/session.js";
import { button, field, textInput, typed } from "./controls.js";
import { ask } from "./dialog.js";
import { badge, twoLines } from "./frame.js";
import { actionColumn, table } from "./table.js";

/** @type {Record<string, string>} */
const REFUSALS = {
  expired: "The hold had expired",
  wrong_state: "It had been released",
  duplicate_payment: "Paid twice",
  forbidden: "The buyer was blocked",
  not_found: "No such reservation",
};

/** @param {UnmatchedPayment} row */
const settledBy = ({ settled_by, settled_at }) => `by ${actorName(settled_by ?? "")} on ${moment(settled_at ?? 0)}`;

/** @param {UnmatchedPayment} row */
const settledFirst = (row) =>
  new Error(
    `It was settled first ${settledBy(row)}${row.note ? `, with the note ${JSON.stringify(row.note)}` : ""}. Do not refund it again.`,
  );

/** A payment may cover several orders, so only a share of it is ever advised. @param {UnmatchedPayment} row */
async function advice({ payment, reservation, code }) {
  const { bought, refused } = await fateOf(payment);
  const others = refused.filter((row) => row.reservation !== reservation);
  const text =
    code === "not_found"
      ? `Earmark had no reservation ${reservation}. Look up at your payment provider what ${payment} was for.`
      : `At your payment provider, first refund only the share of ${payment} that was for ${reservation}.`;
  const lines = [
    bought.length > 0 && `This payment bought ${bought.map(({ id }) => id).join(", ")}. Do not refund that share.`,
    others.length > 0 &&
      `It was also refused for ${others.map((row) => `${row.reservation} (${row.settled_at ? "settled" : "not settled"})`).join(", ")}.`,
  ];
  return {
    text: `${text} Earmark moves no money.`,
    warning: h(
      "div",
      { class: "notice warn" },
      lines.map((line) => line && h("p", {}, line)),
    ),
  };
}

/** @param {UnmatchedPayment} row @param {() => void} refresh */
async function settle(row, refresh) {
  const { payment, reservation } = row;
  async function checkIsOpen() {
    const settled = (await refusedPayments({ payment, reservation, settled: true }))[0];
    if (!settled) return;
    refresh();
    throw settledFirst(settled);
  }
  const [{ text, warning }] = await Promise.all([advice(row), checkIsOpen()]);
  const note = textInput({ maxlength: 1000 });
  let maybeSettled = false;
  ask({
    title: "Mark as settled?",
    text,
    fields: [warning, field("Note (optional)", note)],
    submit: "Mark as settled",
    async run() {
      // Two people may share a key, so the answer alone cannot tell who was first.
      if (!maybeSettled) await checkIsOpen();
      const body = { reservation, note: typed(note) };
      /** @type {UnmatchedPayment} */
      const after = await send("POST", route`unmatched-payments/${payment}/settle`, body).catch((error) => {
        maybeSettled ||= mayHaveWorked(error);
        throw error;
      });
      refresh();
      if (!isOwnActor(after.settled_by) || after.note !== (typed(note) ?? null)) throw settledFirst(after);
      return "The payment is settled.";
    },
  });
}

/** @param {UnmatchedPayment} row */
function meantFor({ reservation, code }) {
  return twoLines(
    code === "not_found" ? reservation : link("reservations", reservation),
    REFUSALS[code] ?? words(code),
  );
}

/** @param {UnmatchedPayment} row */
const stateOf = (row) =>
  row.settled_at
    ? [twoLines(badge("settled"), settledBy(row)), twoLines(null, row.note)]
    : badge("unsettled", "Not settled");

/** @param {UnmatchedPayment[]} payments @param {() => void} refresh */
export function paymentTable(payments, refresh) {
  /** @type {Column<UnmatchedPayment>[]} */
  const columns = [
    { label: "Payment", cell: (row) => twoLines(link("payments", row.payment), moment(row.created_at)) },
    { label: "Buyer", cell: (row) => row.buyer && buyerLink(row.buyer) },
    { label: "Meant for", kind: "wide", cell: meantFor },
    { label: "State", kind: "wide", cell: stateOf },
  ];
  /** @param {UnmatchedPayment} row */
  const settler = (row) =>
    !row.settled_at &&
    button("Settle", () => settle(row, refresh), { name: `Settle ${row.payment} for ${row.reservation}` });
  if (can("steer") && payments.some((row) => !row.settled_at)) columns.push(actionColumn(settler));
  return table(columns, payments, (row) => `${row.payment}\n${row.reservation}`);
}
