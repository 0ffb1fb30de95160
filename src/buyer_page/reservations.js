// What a buyer's reservations mean, and which of them the page is about.

/**
 * @typedef {import("./earmark.js").Reservation} Reservation
 * @typedef {import("./earmark.js").Sale} Sale
 */

/** Those with units that have not been taken back. @param {Reservation} reservation */
export const keptLines = ({ lines }) => lines.filter((line) => line.quantity > line.refunded + line.returned);

/** It waits for its turn, or for its payment. @param {Reservation} [reservation] */
export const isPending = (reservation) => reservation?.state === "queued" || reservation?.state === "held";

/** @param {Reservation} [reservation] */
export const isPaid = (reservation) => reservation?.state === "confirmed" && keptLines(reservation).length > 0;

/** @param {Reservation} [reservation] */
export const isLive = (reservation) => isPending(reservation) || isPaid(reservation);

/** @param {Reservation} a @param {Reservation} b */
const latestFirst = (a, b) => Date.parse(b.created_at) - Date.parse(a.created_at);

/** A hold before a place in the queue, and that before a purchase; else the latest. @param {Reservation[]} own */
export function mostPressing(own) {
  /** @param {Reservation} reservation */
  const rank = (reservation) => (isLive(reservation) ? ["confirmed", "queued", "held"].indexOf(reservation.state) : -1);
  return [...own].sort((a, b) => rank(b) - rank(a) || latestFirst(a, b))[0];
}

/** Whether it was made before the draw, if there is one. @param {Sale} sale @param {Reservation} reservation */
export const isEntry = ({ draw }, { created_at }) =>
  draw !== null && (!draw.drawn_at || Date.parse(created_at) < Date.parse(draw.drawn_at));

/** @param {Sale} sale @param {Reservation[]} own */
export const latestEntry = (sale, own) => own.filter((reservation) => isEntry(sale, reservation)).sort(latestFirst)[0];
