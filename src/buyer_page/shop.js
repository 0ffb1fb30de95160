// All that the page asks of your shop. Both calls are POSTs, and carry your own session cookie.

import { send } from "./http.js";

// ---- CHANGE THESE TWO ----------------------------------------------------------------------------
/** Answers the signed-in buyer's `Pass`, or 401. */
const TOKEN_URL = "/shop/token";
/** Takes `{reservation: ID}`. Answers `{}` once it has confirmed it, or `{redirect: URL}` for a checkout page. */
const PAY_URL = "/shop/pay";
// --------------------------------------------------------------------------------------------------

/**
 * @typedef {object} Pass
 * @property {string} token from `POST /v1/buyer-tokens`
 * @property {string} expires_at from the same answer
 * @property {string} earmark_url where browsers reach Earmark
 * @property {string} sale as in the token
 * @property {string} buyer as in the token
 * @property {string} [title] shown instead of the sale's name
 * @property {Record<string, string>} [names] shown instead of SKUs
 */

/** @returns {Promise<Pass>} */
export async function fetchPass() {
  return (await send(TOKEN_URL, { body: {} })).json();
}

/**
 * It is sent again after a lost answer, so charge once for each reservation.
 * @param {string} reservation @returns {Promise<boolean>} whether the browser is leaving for a payment page
 */
export async function pay(reservation) {
  /** @type {{redirect?: string}} */
  const { redirect } = await (await send(PAY_URL, { body: { reservation } })).json();
  if (redirect) location.assign(redirect);
  return Boolean(redirect);
}
