// The database's clock, which decides when sales open and holds expire. The viewer's may be wrong.

import { request } from "./api.js";

let offset = 0;

export const now = () => Date.now() + offset;

/** Asks whose key this is, and sets the clock by the answer. @param {string} [key] @returns {Promise<Me>} */
export async function identify(key) {
  const sent = Date.now();
  const me = await request("me", { key });
  offset = Date.parse(me.now) - (sent + Date.now()) / 2;
  return me;
}
