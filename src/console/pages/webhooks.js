// The shop's webhooks, and the brokers that its events go to.

import { get } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { keepFresh } from "../lib/live.js";
import { button } from "../parts/controls.js";
import { card, empty, heading } from "../parts/frame.js";
import { pagedList } from "../parts/table.js";
import { newWebhook, secretNotice } from "../parts/webhook-actions.js";
import { brokerTable, webhookTable } from "../parts/webhook-table.js";

/** @param {Page} page */
export function webhooksPage({ root, signal }) {
  /** @param {Webhook[]} webhooks @returns {Content} */
  const show = (webhooks) => (webhooks.length ? webhookTable(webhooks, refresh) : empty("There are no webhooks yet."));
  const list = pagedList({ path: () => "webhooks", signal, show });
  const publishing = h("div");
  async function update() {
    /** @type {[List<Broker>, unknown]} */
    const [brokers] = await Promise.all([get("brokers", {}, signal), list.refresh()]);
    patch(publishing, brokers.data.length > 0 && card("Brokers", brokerTable(brokers.data)));
  }
  const refresh = keepFresh(signal, 3000, update);

  const secret = h("div", { class: "notice good", role: "status" });
  /** @param {Webhook} webhook */
  function onMade(webhook) {
    patch(secret, secretNotice(webhook));
    refresh();
  }
  const about = "Earmark posts the shop's events to each of these.";
  const actions = button("New webhook", () => newWebhook(onMade), { tone: "primary" });
  root.append(heading("Webhooks", { about, actions }), secret, h("div", { class: "card" }, list.element), publishing);
}
