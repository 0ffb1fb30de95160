// What can be done with a reservation, by its state.

import { route, send } from "../lib/api.js";
import { can } from "../lib/session.js";
import { button, reasonField } from "./controls.js";
import { ask } from "./dialog.js";
import { orderActions } from "./order-actions.js";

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

/** @param {Reservation} reservation @param {AbortSignal} signal @param {() => void} refresh */
export function reservationActions(reservation, signal, refresh) {
  const { state } = reservation;
  if (can("release") && ["held", "queued", "expired"].includes(state)) {
    return button("Release", () => release(reservation, refresh), { tone: "warning" });
  }
  return can("orders") && state === "confirmed" && orderActions(reservation, signal, refresh);
}
