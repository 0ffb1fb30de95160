// Webhooks in a list, and why one gets nothing.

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

/** The last error outlasts the trouble. @param {Webhook} webhook */
export function troubleOf({ disabled_reason, state, retrying, dead, last_error }) {
  if (disabled_reason) return DISABLED[disabled_reason] ?? disabled_reason;
  return state === "failing" || retrying + dead > 0 ? last_error : null;
}

/** @param {Webhook[]} webhooks @param {() => void} refresh */
export function webhookTable(webhooks, refresh) {
  /** @type {Column<Webhook>[]} */
  const columns = [
    { label: "Webhook", cell: ({ id, url }) => twoLines(h("a", { href: href("webhooks", id) }, url), id) },
    { label: "State", cell: (webhook) => twoLines(badge(webhook.state), troubleOf(webhook)) },
    numberColumn("Behind", (webhook) => webhook.lag),
    numberColumn("Retrying", (webhook) => webhook.retrying),
    numberColumn("Given up", (webhook) => webhook.dead),
    actionColumn((webhook) => remedies(webhook, refresh)),
  ];
  return table(columns, webhooks, ({ id }) => id);
}
