// What needs a person.

import { concerns, TOLERATED_LAG_SECONDS } from "../lib/concerns.js";
import { h, patch } from "../lib/dom.js";
import { countdown, counted, number } from "../lib/format.js";
import { link } from "../lib/links.js";
import { auditCard } from "../parts/audit.js";
import { card, remark, tile, tiles, twoLines } from "../parts/frame.js";
import { livePage } from "../parts/live-page.js";
import { paymentTable } from "../parts/refused-payments.js";
import { restoreNotice } from "../parts/restore.js";
import { numberColumn, pagedList, table } from "../parts/table.js";
import { brokerTable, webhookTable } from "../parts/webhook-table.js";

/** @typedef {Item["locations"][number] & Pick<Item, "sku" | "name">} Shortfall */

/** @type {Column<Shortfall>[]} */
const SHORTFALLS = [
  { label: "Item", cell: (row) => twoLines(link("items", row.sku), row.name) },
  { label: "Location", cell: (row) => row.location },
  numberColumn("On hand", (row) => row.on_hand),
  numberColumn("Promised", (row) => row.held + row.committed),
  numberColumn("Short by", (row) => row.shortfall),
];

/** Units elsewhere do not make up for them, so each location has its row. @param {Item[]} items */
function shortfallTable(items) {
  const rows = items.flatMap(({ sku, name, locations }) =>
    locations.filter(({ shortfall }) => shortfall > 0).map((place) => ({ ...place, sku, name })),
  );
  return table(SHORTFALLS, rows, (row) => `${row.sku}\n${row.location}`);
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
  const shortfalls = pagedList({ path: () => "shortfalls", signal, show: shortfallTable });
  const owed = card("Unmatched payments", payments.element, remark("These buyers are owed money"));
  const stray = card("Stray payments", strays.element, remark("Look up at your provider what these were for"));
  const short = card("Shortfalls", shortfalls.element, remark("More is promised than is on hand"));
  const [top, hooks, publishing] = [h("div", { class: "page" }), h("div"), h("div")];
  const audit = auditCard(signal, () => refresh());

  async function update() {
    const { health, webhooks, brokers, hasStrays, lagging, total } = await concerns(signal);
    await Promise.all([
      health.unmatched_payments && payments.refresh(),
      hasStrays && strays.refresh(),
      health.short_items && shortfalls.refresh(),
    ]);
    stray.hidden = !hasStrays;
    owed.hidden = health.unmatched_payments === 0;
    short.hidden = health.short_items === 0;
    hooks.hidden = !webhooks?.length;
    publishing.hidden = brokers.length === 0;
    const behind = "Background work is behind. Check that a worker runs, and that no open transaction holds a lock.";
    patch(
      top,
      total === 0 && !audit.hasFindings() && h("p", { class: "notice good" }, "Nothing needs you."),
      health.restored_at && restoreNotice(health.restored_at, health.restore_cause, refresh),
      lagging > 0 && h("p", { class: "notice warn" }, behind),
      lags(health),
    );
    patch(hooks, card("Failing webhooks", webhookTable(webhooks ?? [], refresh)));
    patch(publishing, card("Failing brokers", brokerTable(brokers)));
    audit.update(health);
    return { about: !webhooks && "Webhooks and brokers are shown only to an admin key." };
  }

  const body = [top, owed, stray, short, hooks, publishing, audit.element];
  const refresh = livePage({ ...page, name: "Attention" }, { interval: 5000, body, update });
}
