// What needs a person.

import { get, route, send } from "../lib/api.js";
import { concerns, TOLERATED_LAG_SECONDS } from "../lib/concerns.js";
import { h, patch } from "../lib/dom.js";
import { countdown, counted, moment, number, words } from "../lib/format.js";
import { buyerLink, link } from "../lib/links.js";
import { can } from "../lib/session.js";
import { auditCard } from "../parts/audit.js";
import { button, field, textInput, typed } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { badge, card, tile, tiles, twoLines } from "../parts/frame.js";
import { livePage } from "../parts/live-page.js";
import { toast } from "../parts/notices.js";
import { restoreNotice } from "../parts/restore.js";
import { numberColumn, pagedList, table } from "../parts/table.js";

/** @type {Record<string, string>} */
const REFUSALS = {
  expired: "The hold had expired",
  wrong_state: "It had been released",
  duplicate_payment: "Paid twice",
  forbidden: "The buyer was blocked",
  not_found: "No such reservation",
};

/** @type {Column<Item>[]} */
const SHORTFALLS = [
  { label: "Item", cell: (item) => twoLines(link("items", item.sku), item.name) },
  numberColumn("On hand", (item) => item.on_hand),
  numberColumn("Promised", (item) => item.held + item.committed),
  numberColumn("Short by", (item) => item.shortfall),
];

/** @type {Column<Webhook>[]} */
const WEBHOOKS = [
  { label: "Webhook", cell: (webhook) => twoLines(webhook.url, webhook.last_error) },
  { label: "State", cell: (webhook) => badge(webhook.state) },
  numberColumn("Behind", (webhook) => webhook.lag),
  numberColumn("Retrying", (webhook) => webhook.retrying),
  numberColumn("Given up", (webhook) => webhook.dead),
];

/** @param {UnmatchedPayment} unmatched @param {() => void} refresh */
function settle({ payment, reservation }, refresh) {
  const note = textInput({ maxlength: 1000 });
  ask({
    title: "Mark as settled?",
    text: `Refund what ${payment} paid for ${reservation} at your payment provider first. Earmark moves no money.`,
    fields: field("Note (optional)", note),
    submit: "Mark as settled",
    async run() {
      await send("POST", route`unmatched-payments/${payment}/settle`, { reservation, note: typed(note) });
      refresh();
      return "The payment is settled.";
    },
  });
}

/** @param {UnmatchedPayment[]} payments @param {() => void} refresh */
function paymentTable(payments, refresh) {
  /** @type {Column<UnmatchedPayment>[]} */
  const columns = [
    { label: "Payment", cell: (row) => twoLines(row.payment, moment(row.created_at)) },
    { label: "Buyer", cell: (row) => row.buyer && buyerLink(row.buyer) },
    {
      label: "Meant for",
      kind: "wide",
      cell: ({ buyer, reservation, code }) =>
        twoLines(buyer ? link("reservations", reservation) : reservation, REFUSALS[code] ?? words(code)),
    },
  ];
  /** @param {UnmatchedPayment} row */
  const cell = (row) =>
    button("Settle", () => settle(row, refresh), { name: `Settle ${row.payment} for ${row.reservation}` });
  if (can("steer")) columns.push({ label: "Action", kind: "number", cell });
  return table(columns, payments, (row) => `${row.payment}\n${row.reservation}`);
}

/** @param {Webhook} webhook @param {() => void} refresh */
async function resend({ id }, refresh) {
  await send("POST", route`webhooks/${id}/resend`);
  refresh();
  toast("They will be sent again.");
}

/** @param {Webhook} webhook @param {() => void} refresh */
async function dropDead({ id }, refresh) {
  /** @type {List<{position: number}>} */
  const { data } = await get(route`webhooks/${id}/dead-deliveries`, { limit: 1000 });
  ask({
    title: `Drop ${counted(data.length, "event")}?`,
    text: "This is final. The webhook will never get them.",
    submit: "Drop them",
    tone: "danger",
    async run() {
      await send("POST", route`webhooks/${id}/dead-deliveries/drop`, { positions: data.map((dead) => dead.position) });
      refresh();
      return "They are dropped.";
    },
  });
}

/** @param {Webhook[]} webhooks @param {() => void} refresh */
function webhookTable(webhooks, refresh) {
  /** @param {Webhook} webhook */
  const cell = (webhook) =>
    webhook.dead > 0 && [
      button("Send again", () => resend(webhook, refresh)),
      " ",
      button("Drop", () => dropDead(webhook, refresh), { tone: "warning" }),
    ];
  return table([...WEBHOOKS, { label: "Action", kind: "number", cell }], webhooks, (webhook) => webhook.id);
}

/** @param {string} label @param {number} seconds @param {string} note */
function lagTile(label, seconds, note) {
  const value = seconds < 60 ? `${number(Math.round(seconds * 10) / 10)} s` : countdown(seconds * 1000);
  return tile(label, value, { note, tone: seconds > TOLERATED_LAG_SECONDS && "bad" });
}

/** @param {Health} health */
const lags = (health) =>
  tiles(
    lagTile("Expiry lag", health.expiry_lag_seconds, `${counted(health.overdue_holds, "hold")} overdue`),
    lagTile("Event lag", health.event_lag_seconds, `${counted(health.unsequenced_events, "event")} waiting`),
    lagTile("Queue lag", health.line_lag_seconds, `${number(health.waiting)} waiting`),
  );

/** @param {Page} page */
export function attentionPage(page) {
  const { signal } = page;
  /** @param {string} [code] */
  const openPayments = (code) =>
    pagedList({
      path: () => "unmatched-payments",
      query: () => ({ settled: false, code }),
      signal,
      show: (/** @type {UnmatchedPayment[]} */ rows) => paymentTable(rows, refresh),
    });
  const [payments, strays] = [openPayments(), openPayments("not_found")];
  const shortfalls = pagedList({
    path: () => "shortfalls",
    signal,
    show: (/** @type {Item[]} */ items) => table(SHORTFALLS, items, (item) => item.sku),
  });
  const owed = card(
    "Unmatched payments",
    payments.element,
    h("span", { class: "muted" }, "These buyers are owed money"),
  );
  const stray = card(
    "Stray payments",
    strays.element,
    h("span", { class: "muted" }, "Look up at your provider what these were for"),
  );
  const short = card(
    "Shortfalls",
    shortfalls.element,
    h("span", { class: "muted" }, "More is promised than is on hand"),
  );
  const [top, hooks, audit] = [h("div", { class: "page" }), h("div"), auditCard(signal, () => refresh())];

  async function update() {
    const { health, webhooks, hasStrays, lagging, total } = await concerns(signal);
    await Promise.all([
      health.unmatched_payments && payments.refresh(),
      hasStrays && strays.refresh(),
      health.short_items && shortfalls.refresh(),
    ]);
    stray.hidden = !hasStrays;
    owed.hidden = health.unmatched_payments === 0;
    short.hidden = health.short_items === 0;
    hooks.hidden = !webhooks?.length;
    const behind = "Background work is behind. Check that a worker runs, and that no open transaction holds a lock.";
    patch(
      top,
      total === 0 && !audit.hasFindings() && h("p", { class: "notice good" }, "Nothing needs you."),
      health.restored_at && restoreNotice(health.restored_at, health.restore_cause, refresh),
      lagging > 0 && h("p", { class: "notice warn" }, behind),
      lags(health),
    );
    patch(hooks, card("Failing webhooks", webhookTable(webhooks ?? [], refresh)));
    audit.update(health);
    return { about: !webhooks && "Webhooks are shown only to an admin key." };
  }

  const body = [top, owed, stray, short, hooks, audit.element];
  const refresh = livePage({ ...page, name: "Attention" }, { interval: 5000, body, update });
}
