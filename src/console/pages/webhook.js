// One webhook: how it fares, its attempts, and what it has given up on.

import { get, route } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { capitalized, counted, moment, number } from "../lib/format.js";
import { button } from "../parts/controls.js";
import { badge, card, empty, facts, tile, tiles, twoLines } from "../parts/frame.js";
import { livePage } from "../parts/live-page.js";
import { actionColumn, pagedList, table } from "../parts/table.js";
import { resend, secretNotice, webhookActions } from "../parts/webhook-actions.js";
import { troubleOf } from "../parts/webhook-table.js";

/** @param {Attempt} attempt */
function carried({ position, events }) {
  if (position === null) return "A test";
  return events > 1 ? `${counted(events, "event")}, from ${position}` : `Event ${position}`;
}

/** @type {Column<Attempt>[]} */
const ATTEMPTS = [
  { label: "Sent", cell: (attempt) => twoLines(carried(attempt), moment(attempt.at)) },
  { label: "Result", cell: ({ delivered, error }) => twoLines(badge(delivered ? "delivered" : "failed"), error) },
  { label: "Took", kind: "number", cell: ({ duration_ms }) => `${number(duration_ms)} ms` },
];

/** @type {Column<DeadDelivery>[]} */
const DEAD = [
  { label: "Event", cell: ({ event, subject }) => twoLines(subject, event.type) },
  { label: "Given up", cell: ({ died_at, last_error }) => twoLines(moment(died_at), last_error) },
];

/** @param {Webhook} webhook */
const figures = ({ lag, retrying, dead }) =>
  tiles(
    tile("Behind", number(lag), { note: "events not yet looked at" }),
    tile("Retrying", number(retrying), { note: "wait for another try" }),
    tile("Given up", number(dead), { note: "wait for you", tone: dead > 0 && "bad" }),
  );

/** @param {Webhook} webhook */
const details = ({ description, types, batch_size, last_delivered_at, resumes_at, created_at }) =>
  facts({
    Description: description,
    "Event types": types?.join(", ") ?? "All",
    Batches: batch_size !== null && `Up to ${counted(batch_size, "event")}`,
    "Last delivered": last_delivered_at ? moment(last_delivered_at) : "Never",
    "Rests until": resumes_at && moment(resumes_at),
    Made: moment(created_at),
  });

/** Which order or item the receiver refuses. @param {string} id @param {AbortSignal} signal */
async function lastRefused(id, signal) {
  /** @type {List<Attempt>} */
  const { data } = await get(route`webhooks/${id}/attempts`, { failed: true, limit: 1 }, signal);
  const position = data[0]?.position;
  if (!position) return null;
  // Retention may have removed it, and the page does without.
  const found = await get("events", { after: String(position - 1), limit: 1 }, signal).catch(() => null);
  const event = found?.data[0];
  return event ? `The last to fail was event ${position}: ${event.type}, of ${event.subject}.` : null;
}

/** @param {Page} page */
export function webhookPage(page) {
  const { name, signal } = page;
  /** @param {number} position */
  const resender = (position) =>
    button("Send again", () => resend(name, refresh, [position]), {
      tone: "quiet",
      name: `Send event ${position} again`,
    });
  /** @param {Attempt} attempt */
  const again = ({ delivered, events, position }) =>
    delivered && events === 1 && position !== null && resender(position);
  const attempts = pagedList({
    path: () => route`webhooks/${name}/attempts`,
    signal,
    show: (/** @type {Attempt[]} */ rows) =>
      rows.length
        ? table([...ATTEMPTS, actionColumn(again)], rows, ({ attempt }) => String(attempt))
        : empty("Nothing has been sent yet."),
  });
  const dead = pagedList({
    path: () => route`webhooks/${name}/dead-deliveries`,
    signal,
    show: (/** @type {DeadDelivery[]} */ rows) =>
      table([...DEAD, actionColumn(({ position }) => resender(position))], rows, ({ position }) => String(position)),
  });
  const [secret, trouble] = [h("div", { class: "notice good", role: "status" }), h("div", { class: "notice warn" })];
  const [top, side, givenUp] = [h("div"), h("div", { class: "page" }), card("Given up", dead.element)];

  async function update() {
    /** @type {Webhook} */
    const webhook = await get(route`webhooks/${name}`, {}, signal);
    const [refused] = await Promise.all([
      webhook.retrying > 0 && lastRefused(name, signal),
      attempts.refresh(),
      webhook.dead > 0 && dead.refresh(),
    ]);
    const cause = troubleOf(webhook);
    patch(trouble, cause && [h("p", {}, capitalized(cause)), refused && h("p", {}, refused)]);
    patch(top, figures(webhook));
    patch(side, card("Details", details(webhook)));
    givenUp.hidden = webhook.dead === 0;
    const actions = webhookActions(webhook, refresh, (rotated) => patch(secret, secretNotice(rotated)));
    return { badge: badge(webhook.state), about: webhook.url, actions };
  }

  const lists = h("div", { class: "page" }, givenUp, card("Attempts", attempts.element));
  const body = [secret, trouble, top, h("div", { class: "split" }, lists, side)];
  const refresh = livePage(page, { back: "webhooks", interval: 2000, body, update });
}
