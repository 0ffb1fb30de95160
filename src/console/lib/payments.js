// Reads the payments that bought nothing.

import { getAll } from "./api.js";

/** The API lists apart those for a reservation that is not there. @param {Query} query */
export const withStrays = (query) => [query, { ...query, code: "not_found" }];

/** @param {Query} query @param {AbortSignal} [signal] @returns {Promise<UnmatchedPayment[]>} */
export async function refusedPayments(query, signal) {
  return (await Promise.all(withStrays(query).map((part) => getAll("unmatched-payments", part, signal)))).flat();
}

/** All that one payment bought, and all that it was refused for. @param {string} payment @param {AbortSignal} [signal] */
export async function fateOf(payment, signal) {
  /** @type {[Reservation[], UnmatchedPayment[]]} */
  const [named, refused] = await Promise.all([
    getAll("reservations", { payment }, signal),
    refusedPayments({ payment }, signal),
  ]);
  return { bought: named.filter((reservation) => reservation.payment === payment), refused };
}
