// Which notice the page shows, and when one has had its day.

import { choiceOf } from "./choices.js";
import { isAboutCode } from "./http.js";
import { isPaid } from "./reservations.js";
import { endingWords, refusalWords } from "./words.js";

/** @typedef {import("./screens.js").State} State */

/** A buyer who may be owed money must not miss these. */
const ABOUT_MONEY = ["expired", "duplicate_payment", "payment_refused"];

/** Without the notices that are only news of the past. @param {State} state @returns {State} */
export function withoutOldNews({ sale, refusal, retryAtMs = 0 }) {
  const isAboutNow = !sale || retryAtMs > performance.now();
  const stays = refusal && (isAboutNow || isAboutCode(refusal) || ABOUT_MONEY.includes(refusal.code));
  return { refusal: stays ? refusal : undefined, ending: undefined };
}

/** Whether a later read of the sale contradicts the refusal. @param {State} state @param {import("./earmark.js").Sale} sale */
export function isOvertaken({ refusal, sku }, sale) {
  switch (refusal?.code) {
    case "sold_out":
      return Boolean(choiceOf(sale, sku)?.available);
    case "sale_not_started":
      return sale.state !== "scheduled";
    case "sale_paused":
      return sale.state !== "paused";
    case "sale_ended":
      return sale.state !== "ended";
    default:
      return false;
  }
}

/** @param {State} state */
export function noticeOf({ sale, reservation, delay, refusal, trouble, ending, working }) {
  // A payment that has arrived is no longer held up.
  const problem = (isPaid(reservation) ? undefined : delay) ?? refusal ?? trouble;
  if (problem) return refusalWords(problem);
  return sale && ending && !working ? endingWords(ending, sale) : undefined;
}
