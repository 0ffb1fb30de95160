// The console's own addresses. They lie in the fragment, where a browser leaves names as they are.

import { queryString } from "./api.js";
import { h } from "./dom.js";
import { can } from "./session.js";

/** @typedef {"sales" | "items" | "reservations" | "payments"} Kind */

/** @param {string} page @param {string} [name] @param {Query} [query] */
export const href = (page, name, query = {}) =>
  `#/${page}${name ? `/${encodeURIComponent(name)}` : ""}${queryString(query)}`;

/** Isolated, so that a name in a right-to-left script leaves its neighbours alone. @param {Kind} kind @param {string} name */
export const link = (kind, name) => h("a", { href: href(kind, name), dir: "auto" }, name);

/** Only an admin may read all about a buyer. Others get their reservations. @param {string} buyer */
export const buyerLink = (buyer) =>
  h("a", { href: can("steer") ? href("buyers", buyer) : href("reservations", "", { q: buyer }), dir: "auto" }, buyer);

/** Null for an address that cannot be read. @param {string} hash */
export function parse(hash) {
  const [, page = "", name = "", query = ""] = /^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/.exec(hash) ?? [];
  try {
    return { page: page || "sales", name: decodeURIComponent(name), query: new URLSearchParams(query) };
  } catch {
    return null;
  }
}
