// All that is stored about one buyer, and its erasure.

import { get, nullIfMissing, route, send } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { saveFile } from "../lib/files.js";
import { actorName, counted, moment, number } from "../lib/format.js";
import { jsonText } from "../lib/json.js";
import { href } from "../lib/links.js";
import { button } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { card, empty, facts, listed, twoLines } from "../parts/frame.js";
import { livePage } from "../parts/live-page.js";
import { paymentTable } from "../parts/refused-payments.js";
import { reservationTable } from "../parts/reservation-table.js";

const SHOWN_RESERVATIONS = 50;

/** @param {string} buyer */
function erase(buyer) {
  ask({
    title: `Erase ${buyer}?`,
    text: "This is final. Their name, identities and metadata go, from the events too. Their orders stay, under an alias. Reasons that staff typed into the ledger stay as they are.",
    submit: "Erase the buyer",
    tone: "danger",
    async run() {
      /** @type {{alias: string | null, reservations: string[]}} */
      const { alias, reservations } = await send("DELETE", route`buyers/${buyer}`);
      // The name leaves this step of the tab's history too.
      location.replace(href("reservations", "", { q: alias }));
      return alias
        ? `The buyer is erased from ${counted(reservations.length, "reservation")}.`
        : "Nothing is stored about them now.";
    },
  });
}

/** @param {Buyer} buyer */
const isKnown = ({ reservation_count, removed_reservations, unmatched_payments, blocked }) =>
  reservation_count + removed_reservations.length + unmatched_payments.length > 0 || blocked !== null;

/** @param {Buyer} buyer */
const details = ({ identities, codes, blocked, reservation_count, removed_reservations: removed }) =>
  facts({
    Reservations: number(reservation_count),
    "Left only in events": removed.length > 0 && counted(removed.length, "reservation"),
    Identities: identities.length > 0 && listed(identities),
    "Access codes": codes.length > 0 && listed(codes),
    Blocked: blocked && twoLines(`${moment(blocked.blocked_at)}, by ${actorName(blocked.blocked_by)}`, blocked.reason),
  });

/** @param {Buyer} buyer */
function reservationsCard({ buyer, reservations }) {
  const newest = reservations.toSorted((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at));
  const all = newest.length > SHOWN_RESERVATIONS && h("a", { href: href("reservations", "", { q: buyer }) }, "See all");
  return newest.length > 0 && card("Reservations", reservationTable(newest.slice(0, SHOWN_RESERVATIONS)), all);
}

/** @param {Page} page */
export function buyerPage(page) {
  const { name, signal } = page;
  const body = h("div", { class: "page" });

  async function update() {
    /** @type {Buyer | null} */
    const buyer = await get(route`buyers/${name}`, {}, signal).catch(nullIfMissing);
    if (!buyer || !isKnown(buyer)) {
      patch(body, h("div", { class: "card" }, empty("Nothing is stored about a buyer of this name.")));
      return { about: "A buyer" };
    }
    const payments = buyer.unmatched_payments;
    patch(
      body,
      card("Details", details(buyer)),
      payments.length > 0 && card("Refused payments", paymentTable(payments, refresh)),
      reservationsCard(buyer),
    );
    const download = () => saveFile("buyer.json", new Blob([jsonText(buyer, 2)], { type: "application/json" }));
    const actions = [button("Download their data", download), button("Erase", () => erase(name), { tone: "warning" })];
    return { about: "A buyer", actions };
  }

  const refresh = livePage(page, { back: "reservations", interval: 30_000, body, update });
}
