// What has happened to a reservation, step by step.

import { h } from "../lib/dom.js";
import { actorName, counted, moment, number, signed, words } from "../lib/format.js";
import { twoLines } from "./frame.js";
import { whatHappened } from "./movements.js";

/** @type {Record<string, string>} */
const STEPS = { extend: "Extended", release: "Released", restore_limit: "Limit restored" };

/** @param {string} title @param {Content[]} details */
const step = (title, ...details) =>
  h(
    "li",
    {},
    h("b", {}, title),
    details.map((detail) => detail && h("span", { class: "second" }, detail)),
  );

/** @param {{at: string, actor: string}} done */
const whenAndWho = ({ at, actor }) => `${moment(at)}, by ${actorName(actor)}`;

/** @param {Movement[]} entries @param {(entry: Movement) => number} units */
const sum = (entries, units) => entries.reduce((total, entry) => total + units(entry), 0);

/** @param {Movement} entry */
const unitsOf = ({ quantity, unmoved }) => unmoved ?? quantity;

/** @param {string} kind @param {Movement[]} entries */
function cart(kind, entries) {
  const isSwap = kind === "amend" || kind === "exchange";
  /** @param {Movement[]} own */
  const units = (own) =>
    isSwap ? signed(sum(own, ({ held, committed }) => held + committed)) : number(sum(own, unitsOf));
  return [...Map.groupBy(entries, ({ sku }) => sku)].map(([sku, own]) => `${units(own)} × ${sku}`).join(", ");
}

/** Where refunded or returned units went. @param {Movement} entry */
function destination({ available, in_sales, shortfall, location }) {
  if (in_sales > 0) return "restocked in the sale";
  if (available > 0) return `restocked at ${location}`;
  return shortfall < 0 ? "set against a shortfall" : "not restocked";
}

/** @param {Movement[]} entries */
const restocking = (entries) =>
  [...Map.groupBy(entries, destination)]
    .map(([where, own]) => `${counted(sum(own, unitsOf), "unit")} ${where}`)
    .join(", ");

/** @param {Movement} first @param {Movement[]} entries all of the same call */
function movementStep(first, entries) {
  const cameBack = first.kind === "refund" || first.kind === "return";
  const from = first.kind === "fulfill" && `From ${[...new Set(entries.map(({ location }) => location))].join(", ")}`;
  return step(
    whatHappened(first),
    cart(first.kind, entries),
    cameBack && restocking(entries),
    from,
    first.reason,
    whenAndWho(first),
  );
}

/** @param {Step} change */
function changeStep(change) {
  const { kind, expires_at, reason } = change;
  return step(STEPS[kind] ?? words(kind), expires_at && `Until ${moment(expires_at)}`, reason, whenAndWho(change));
}

/**
 * The ledger has the steps that moved units, and `changes` those that moved none. The reservation tells the rest.
 * @param {Reservation} reservation @param {Movement[]} entries @param {Step[]} changes
 */
export function timeline({ state, created_at, expires_at, reason }, entries, changes) {
  const first = entries.at(0);
  const waited = !first || Date.parse(first.at) - Date.parse(created_at) > 1000;
  // One call writes an entry for each line of the cart.
  const calls = [...Map.groupBy(entries, (entry) => `${entry.at} ${entry.kind}`).values()];
  const steps = [
    ...calls.flatMap((call) => (call[0] ? { at: call[0].at, element: movementStep(call[0], call) } : [])),
    ...changes.map((change) => ({ at: change.at, element: changeStep(change) })),
  ].sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  const isReleaseTold = [...entries, ...changes].some(({ kind }) => kind === "release");
  return h(
    "ol",
    { class: "timeline" },
    waited && step("Asked", moment(created_at)),
    steps.map(({ element }) => element),
    state === "released" && !isReleaseTold && step("Released"),
    state === "rejected" && step("Turned away", reason && words(reason)),
    state === "held" && expires_at && h("li", { class: "ahead" }, twoLines("Expires unless paid", moment(expires_at))),
  );
}
