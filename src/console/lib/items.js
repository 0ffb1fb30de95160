// Reads many items by their SKUs.

import { get } from "./api.js";

/** A proxy may refuse a longer address. */
const MAX_QUERY_LENGTH = 4000;

/** @param {string[]} skus @param {AbortSignal} signal @returns {Promise<Item[]>} */
export async function itemsNamed(skus, signal) {
  /** @type {string[][]} */
  const calls = [];
  let length = MAX_QUERY_LENGTH;
  for (const sku of new Set(skus)) {
    const own = `&sku=${encodeURIComponent(sku)}`.length;
    if (length + own > MAX_QUERY_LENGTH) {
      calls.push([]);
      length = 0;
    }
    calls.at(-1)?.push(sku);
    length += own;
  }
  const lists = await Promise.all(calls.map((sku) => get("items", { sku }, signal)));
  return lists.flatMap((list) => list.data);
}
