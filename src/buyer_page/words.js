// Refusals, endings and figures, in a buyer's words.

import { isWithdrawn } from "./choices.js";

const BLOCKED = "This account cannot take part. Please contact us if that seems wrong.";
const CHECK_FAILED = "We could not check your browser. Please try again.";
const GONE = "This is no longer on offer. Please reload the page.";
const OUR_FAULT = "Something went wrong on our side. It is safe to try again.";

const REFUSALS = new Map(
  Object.entries({
    offline: "We cannot reach the shop just now. We will keep trying.",
    busy: "The shop is very busy. We will keep trying, so there is no need to reload.",
    rate_limited: "That was too many requests. We will try again shortly, so there is no need to reload.",
    sold_out: "Someone was just ahead of you.",
    choice_gone: "What you had chosen is no longer on offer.",
    code_required: "This sale needs an access code. Please enter yours.",
    code_invalid: "That code is not valid for this sale. It may be mistyped, withdrawn or out of date.",
    code_used_up: "That code has been used as often as it can be.",
    sale_not_started: "The sale has not opened yet.",
    sale_paused: "The sale was paused just now.",
    sale_ended: "The sale ended just now.",
    expired: "Your time ran out before the payment arrived. If you were charged, please contact us.",
    wrong_state: "Your reservation had changed meanwhile, so that was not possible.",
    duplicate_payment: "This was paid for already. If you were charged twice, please contact us.",
    payment_refused: "Your reservation could no longer be paid for. If you were charged, please contact us.",
    idempotency_conflict: "You made another choice in another tab.",
    unauthorized: "Please sign in to the shop, and then try again.",
    forbidden: "You cannot take part in this sale.",
    not_found: GONE,
    unknown_sale: GONE,
    unknown_item: GONE,
    proof_required: CHECK_FAILED,
    proof_invalid: CHECK_FAILED,
    proof_expired: CHECK_FAILED,
    proof_used: CHECK_FAILED,
    payment_failed: "The payment did not go through. Please try again.",
    no_web_crypto: "This sale needs a secure (https) connection.",
  }),
);

const REJECTIONS = new Map(
  Object.entries({
    sold_out: "What you waited for was gone before your turn came.",
    sale_ended: "The sale ended before your turn came.",
    waited_too_long: "Your turn did not come in time, so your place has expired.",
    blocked: BLOCKED,
  }),
);

/** The names of groups and limits are the shop's own, and mean nothing to a buyer. @param {import("./http.js").Problem} problem */
function limitWords({ group, limit, identity }) {
  const which = limit
    ? "the limit that this sale shares with others"
    : group
      ? "the limit for this product, in all its sizes and kinds"
      : "this sale’s limit";
  return identity ? `An account that shares your details has reached ${which}.` : `You have reached ${which}.`;
}

/** @param {import("./http.js").Problem} problem */
export function refusalWords(problem) {
  const { code, line_full, buyer_blocked, policy } = problem;
  if (line_full) return "The queue is full. Places open up as others leave it.";
  if (buyer_blocked) return BLOCKED;
  if (code === "limit_reached") return limitWords(problem);
  if (policy === "code") return "That was too many wrong codes. Please check yours, and try again shortly.";
  return REFUSALS.get(code) ?? OUR_FAULT;
}

/**
 * How a reservation came to nothing.
 * @param {import("./earmark.js").Reservation} reservation @param {import("./earmark.js").Sale} sale
 */
export function endingWords({ state, reason, expires_at, lines }, sale) {
  if (reason === "sold_out" && isWithdrawn(sale, lines[0]?.sku)) return "What you waited for was taken off sale.";
  if (state === "rejected") return REJECTIONS.get(reason ?? "") ?? "Your turn did not come.";
  if (state === "released") return expires_at ? "Your reservation was released." : "You are no longer in the queue.";
  return "Your time to pay ran out. A payment that is already on its way may still count.";
}

/** @param {number} count */
export const number = (count) => count.toLocaleString("en");

/** As 4:05, 1:04:05 or 2 d 1:04:05. @param {number} ms */
export function countdown(ms) {
  const seconds = Math.max(Math.ceil(ms / 1000), 0);
  const [days, hours, minutes] = [seconds / 86_400, (seconds / 3600) % 24, (seconds / 60) % 60].map(Math.floor);
  /** @param {number} [part] */
  const padded = (part) => String(part).padStart(2, "0");
  const rest = days || hours ? `${hours}:${padded(minutes)}` : minutes;
  return `${days ? `${days} d ` : ""}${rest}:${padded(seconds % 60)}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 120) return seconds === 1 ? "1 second" : `${seconds} seconds`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} minutes` : `${Math.floor(seconds / 3600)} hours`;
}

/** No more exact than an estimate is. @param {number} seconds */
export function waitWords(seconds) {
  if (seconds < 8) return "a few seconds";
  if (seconds < 55) return `about ${Math.round(seconds / 10) * 10} seconds`;
  if (seconds < 90) return "about a minute";
  return seconds < 5400 ? `about ${Math.round(seconds / 60)} minutes` : `about ${Math.round(seconds / 3600)} hours`;
}

/** @param {import("./earmark.js").Figures} item */
export function stockWords({ quantity, available, planned, held, waiting }) {
  // The sale may get fewer than it has planned.
  if (planned) return `Up to ${number(available + planned)} on offer`;
  const parts = [`${number(available)} of ${number(quantity)} left`];
  if (held) parts.push(`${number(held)} in carts`);
  if (waiting) parts.push(`${number(waiting)} waiting`);
  return parts.join(" · ");
}
