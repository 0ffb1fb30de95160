// A sale's rules, in words.

import { route } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, duration, moment, number } from "../lib/format.js";
import { href } from "../lib/links.js";
import { can, shopName } from "../lib/session.js";
import { card, facts, listed } from "./frame.js";
import { hasQueue, total } from "./sale-figures.js";

/** @param {Sale} sale */
const publicLink = ({ sale }) =>
  h("a", { href: `v1/${route`public/${shopName()}/sales/${sale}`}`, target: "_blank" }, "Its public page");

/** @param {Sale} sale */
export function rulesCard(sale) {
  const [draw, end] = [sale.draw, sale.ended_at ?? sale.ends_at];
  const rules = facts({
    [total(sale, "planned") ? "Takes its units" : "Units due"]: sale.allocate_at && moment(sale.allocate_at),
    "Presale opens": sale.presale_at && moment(sale.presale_at),
    Opens: sale.starts_at && moment(sale.starts_at),
    [sale.ended_at ? "Ended" : "Ends"]: end ? moment(end) : "When you end it",
    "Access code": sale.code_required && "Always needed",
    "Limit per buyer": sale.limit_per_buyer ? counted(sale.limit_per_buyer, "unit") : "None",
    "Limit per group": sale.limit_per_group != null && counted(sale.limit_per_group, "unit"),
    "Shared limits":
      sale.limits.length > 0 && listed(sale.limits.map((name) => h("a", { href: href("limits"), dir: "auto" }, name))),
    "A hold lasts": duration(sale.hold_seconds),
    "Holds per buyer": sale.holds_per_buyer != null && number(sale.holds_per_buyer),
    Pace: sale.admit_per_second != null && `${number(sale.admit_per_second)} a second`,
    "Longest queue": hasQueue(sale) && number(sale.max_waiting),
    "Longest wait": hasQueue(sale) && duration(sale.max_wait_seconds),
    "When all is sold": sale.wait_for_refunds && "Buyers wait for refunds",
    "Proof of work": sale.proof_of_work != null && `Up to ${number(sale.proof_of_work)} tries`,
    [draw?.drawn_at ? "Drawn" : "Draws"]: sale.draws_at && moment(draw?.drawn_at ?? sale.draws_at),
    Entries: draw?.entries != null && number(draw.entries),
    "Seed's hash": draw && h("code", {}, draw.seed_hash),
    Seed: draw?.seed && h("code", {}, draw.seed),
    Public: sale.public && publicLink(sale),
  });
  // A live sale has these in its heading.
  const links = [
    h("a", { href: href("codes", sale.sale) }, "Codes"),
    h("a", { href: href("edit-sale", sale.sale) }, "Edit"),
  ];
  return card("Rules", rules, sale.state === "ended" && can("steer") && h("span", {}, listed(links, " · ")));
}
