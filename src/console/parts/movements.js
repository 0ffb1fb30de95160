// The ledger in words.

import { words } from "../lib/format.js";

/** @type {Record<string, string>} */
const KINDS = {
  adjust: "Adjusted",
  count: "Counted",
  import: "Imported",
  transfer: "Transferred",
  set_aside: "Sale resized",
  hand_back: "Handed back",
  hold: "Held",
  adopt: "Adopted",
  amend: "Cart changed",
  confirm: "Paid",
  release: "Released",
  expire: "Expired",
  fulfill: "Shipped",
  refund: "Refunded",
  return: "Returned",
  exchange: "Exchanged",
  repair: "Repaired",
};

/** @param {Movement} movement */
export function whatHappened({ kind, in_sales }) {
  return kind === "set_aside" && in_sales > 0 ? "Set aside" : (KINDS[kind] ?? words(kind));
}
