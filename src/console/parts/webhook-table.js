// Webhooks and brokers in a list, and why one gets nothing.

import { h } from "../lib/dom.js";
import { href } from "../lib/links.js";
import { badge, twoLines } from "./frame.js";
import { actionColumn, numberColumn, table } from "./table.js";
import { remedies } from "./webhook-actions.js";

/** @type {Record<string, string>} */
const DISABLED = {
  by_request: "Someone disabled it",
  gone: "Its receiver answered 410 Gone",
  kept_failing: "It failed for three days",
  restored: "The database was restored",
};

/** The last error outlasts the trouble. @param {Broker & { dead?: number }} endpoint */
export function troubleOf({ disabled_reason, state, retrying, dead = 0, last_error }) {
  if (disabled_reason) return DISABLED[disabled_reason] ?? disabled_reason;
  return state === "failing" || retrying + dead > 0 ? last_error : null;
}

/** @type {Column<Broker>[]} */
const PROGRESS = [
  { label: "State", cell: (endpoint) => twoLines(badge(endpoint.state), troubleOf(endpoint)) },
  numberColumn("Behind", (endpoint) => endpoint.lag),
  numberColumn("Retrying", (endpoint) => endpoint.retrying),
];

/** @param {Broker[]} brokers */
export const brokerTable = (brokers) =>
  table([{ label: "Broker", cell: ({ id }) => id }, ...PROGRESS], brokers, ({ id }) => id);

/** @param {Webhook[]} webhooks @param {() => void} refresh */
export function webhookTable(webhooks, refresh) {
  /** @type {Column<Webhook>[]} */
  const columns = [
    { label: "Webhook", cell: ({ id, url }) => twoLines(h("a", { href: href("webhooks", id) }, url), id) },
    ...PROGRESS,
    numberColumn("Given up", (webhook) => webhook.dead),
    actionColumn((webhook) => remedies(webhook, refresh)),
  ];
  return table(columns, webhooks, ({ id }) => id);
}
