// One payment: all that it bought, and all that it was refused for.

import { h, patch } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { fateOf } from "../lib/payments.js";
import { card, empty } from "../parts/frame.js";
import { livePage } from "../parts/live-page.js";
import { paymentTable } from "../parts/refused-payments.js";
import { reservationTable } from "../parts/reservation-table.js";

/** @param {Page} page */
export function paymentPage(page) {
  const body = h("div", { class: "page" });

  async function update() {
    const { bought, refused } = await fateOf(page.name, page.signal);
    const isSplit = bought.length > 0 && refused.some((row) => !row.settled_at);
    const advice = `It bought ${counted(bought.length, "order")}. Refund only the share that was refused.`;
    patch(
      body,
      isSplit && h("p", { class: "notice warn" }, advice),
      bought.length > 0 && card("Bought", reservationTable(bought)),
      refused.length > 0 && card("Refused for", paymentTable(refused, refresh)),
      bought.length + refused.length === 0 && empty("Earmark knows no payment of this name."),
    );
    return { about: "A payment" };
  }

  const refresh = livePage(page, { back: "payments", interval: 5000, body, update });
}
