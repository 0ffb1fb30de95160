// How far a sale has come. The clock knows of an opening or an end before the next read of the sale does.

import { msUntil } from "./clock.js";

/** @typedef {import("./earmark.js").Sale} Sale */

/** @param {Sale} sale */
export const awaitsDraw = (sale) => sale.mode === "draw" && !sale.draw?.drawn_at;

/** When it first takes a request. @param {Sale} sale */
export const opensAt = (sale) => sale.presale_at ?? sale.starts_at;

/** @param {Sale} sale */
export function phaseOf({ state, presale_at, starts_at, ends_at, code_required }) {
  if (msUntil(ends_at) <= 0) return "ended";
  if (state !== "scheduled") return state;
  if (msUntil(starts_at) <= 0) return "open";
  if (msUntil(presale_at) > 0) return "scheduled";
  // Where everyone needs a code anyway, nothing changes at the start.
  return code_required ? "open" : "presale";
}

/** Whether a code is of any use, now or later. @param {Sale} sale */
export const takesCode = (sale) => sale.code_required || (sale.presale_at !== null && msUntil(sale.starts_at) > 0);
