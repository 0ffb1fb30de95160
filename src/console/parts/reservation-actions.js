// Releases a hold, or refunds a paid order.

import { route, send } from "../lib/api.js";
import { counted } from "../lib/format.js";
import { can } from "../lib/session.js";
import { button, checkbox, field, numberInput, reasonField } from "./controls.js";
import { ask } from "./dialog.js";

/** The units that are neither shipped nor refunded. @param {Line} line */
const left = (line) => line.quantity - line.fulfilled - line.refunded;

/** @param {Reservation} reservation @param {() => void} refresh */
function release({ id, state }, refresh) {
  const reason = reasonField();
  const effect = { held: "Its units go back on sale", queued: "It loses its place" }[state] ?? "It has expired already";
  ask({
    title: "Release this reservation?",
    text: `${effect}, and a payment that comes later will be refused.`,
    fields: reason.element,
    submit: "Release it",
    tone: "danger",
    async run() {
      await send("POST", route`reservations/${id}/release`, { reason: reason.value() });
      refresh();
      return "The reservation is released.";
    },
  });
}

/** @param {Reservation} reservation @param {() => void} refresh */
function refund({ id, sale, lines }, refresh) {
  const open = lines.filter(left).map((line) => ({
    line,
    units: numberInput({ required: true, min: 0, max: left(line), value: left(line) }),
  }));
  const [restock, restoreLimit, reason] = [checkbox(true), checkbox(false), reasonField()];
  ask({
    title: "Refund this order?",
    text: "Earmark takes back the units. Pay back the money at your payment provider.",
    fields: [
      open.map(({ line, units }) => field(`Units of ${line.sku} at ${line.location}`, units)),
      field("Put the units back on sale", restock),
      sale && field("Let the buyer buy again", restoreLimit),
      reason.element,
    ],
    submit: "Refund it",
    tone: "danger",
    async run(key) {
      const chosen = open
        .map(({ line: { sku, location }, units }) => ({ sku, location, quantity: units.valueAsNumber }))
        .filter(({ quantity }) => quantity > 0);
      if (!chosen.length) throw new Error("Choose at least one unit.");
      const terms = { restock: restock.checked, restore_limit: restoreLimit.checked, reason: reason.value() };
      await send("POST", route`reservations/${id}/refunds`, { lines: chosen, ...terms }, key);
      refresh();
      const units = chosen.reduce((sum, line) => sum + line.quantity, 0);
      return `Refunded ${counted(units, "unit")}.`;
    },
  });
}

/** @param {Reservation} reservation @param {() => void} refresh */
export function reservationActions(reservation, refresh) {
  const { state, lines } = reservation;
  if (can("release") && ["held", "queued", "expired"].includes(state)) {
    return button("Release", () => release(reservation, refresh), { tone: "warning" });
  }
  const isRefundable = can("refund") && state === "confirmed" && lines.some(left);
  return isRefundable && button("Refund", () => refund(reservation, refresh), { tone: "warning" });
}
