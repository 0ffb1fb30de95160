// What is done with a paid order.

import { getAll, hasCode, route, send } from "../lib/api.js";
import { counted } from "../lib/format.js";
import { quotes } from "../lib/refusals.js";
import { button, checkbox, field, fieldGroup, numberInput, reasonField, select } from "./controls.js";
import { ask } from "./dialog.js";
import { entryList } from "./entry-list.js";
import { blame, FieldError } from "./field-errors.js";
import { linePicker, unitsIn, unshipped, withBuyer } from "./line-picker.js";
import { skuInput } from "./sku-input.js";

/** Shown only where the shop has more than one. @param {string} label */
async function otherLocation(label) {
  /** @type {Place[]} */
  const places = await getAll("locations");
  const names = places.map(({ location }) => /** @type {[string, string]} */ ([location, location]));
  const control = select([["", "Where they were reserved"], ...names]);
  return { element: places.length > 1 && field(label, control), value: () => control.value || undefined };
}

/** What a refund and a return both ask. @param {Line[]} lines @param {string} restockLabel */
function takingBack(lines, restockLabel) {
  const [restock, restoreLimit, reason] = [checkbox(true), checkbox(false), reasonField()];
  return {
    element: [
      field(restockLabel, restock),
      lines.some(({ sale }) => sale) && field("Let the buyer buy again", restoreLimit),
      reason.element,
    ],
    value: () => ({ restock: restock.checked, restore_limit: restoreLimit.checked, reason: reason.value() }),
  };
}

/** @param {Reservation} order @param {() => void} refresh */
async function ship({ id, lines }, refresh) {
  const [picker, place, reason] = [
    linePicker(lines, unshipped, { startsFull: true }),
    await otherLocation("Ships from"),
    reasonField(),
  ];
  ask({
    title: "Ship this order?",
    text: "The units leave the stock on hand. After that they can only be returned.",
    fields: [picker.element, place.element, reason.element],
    submit: "Ship them",
    async run(key) {
      const body = { lines: picker.value(), location: place.value(), reason: reason.value() };
      await send("POST", route`reservations/${id}/fulfillments`, body, key);
      refresh();
      return `Shipped ${counted(unitsIn(body.lines), "unit")}.`;
    },
  });
}

/** @param {Reservation} order @param {() => void} refresh */
function refund({ id, lines }, refresh) {
  const [picker, terms] = [linePicker(lines, unshipped), takingBack(lines, "Put the units back on sale")];
  ask({
    title: "Refund this order?",
    text: "Earmark takes back the units. Pay back the money at your payment provider.",
    fields: [picker.element, terms.element],
    submit: "Refund it",
    tone: "danger",
    async run(key) {
      const body = { lines: picker.value(), ...terms.value() };
      await send("POST", route`reservations/${id}/refunds`, body, key);
      refresh();
      return `Refunded ${counted(unitsIn(body.lines), "unit")}.`;
    },
  });
}

/** @param {Reservation} order @param {() => void} refresh */
async function takeReturn({ id, lines }, refresh) {
  const [picker, terms] = [linePicker(lines, withBuyer), takingBack(lines, "Put the units back in stock")];
  const place = await otherLocation("Came back to");
  ask({
    title: "Record a return",
    text: "For units that were shipped. Pay back the money at your payment provider.",
    fields: [picker.element, place.element, terms.element],
    submit: "Record the return",
    async run(key) {
      const body = { lines: picker.value(), location: place.value(), ...terms.value() };
      await send("POST", route`reservations/${id}/returns`, body, key);
      refresh();
      return `Took back ${counted(unitsIn(body.lines), "unit")}.`;
    },
  });
}

/** @param {AbortSignal} signal */
function wantedLine(signal) {
  const [{ input, list }, units] = [skuInput(signal), numberInput({ required: true, value: 1 })];
  blame(units, (error) => hasCode(error, "sold_out") && quotes(error, input.value.trim()));
  return {
    fields: [field("SKU", input), field("Units", units), list],
    value: () => ({ sku: input.value.trim(), quantity: units.valueAsNumber }),
  };
}

/** @param {Reservation} order @param {AbortSignal} signal @param {() => void} refresh */
function exchange({ id, lines }, signal, refresh) {
  const isOneUnit = lines.reduce((sum, line) => sum + unshipped(line), 0) === 1;
  const [given, reason] = [linePicker(lines, unshipped, { startsFull: isOneUnit }), reasonField()];
  const wanted = entryList("Add another item", () => wantedLine(signal));
  wanted.add();
  const sales = [...new Set(lines.flatMap(({ sale }) => sale ?? []))].map(
    (sale) => /** @type {[string, string]} */ ([sale, sale]),
  );
  // No sale has this name, since a name has no space at its ends.
  const same = " ";
  const source = select([[same, "Where the given-up units came from"], ...sales, ["", "Ordinary stock"]]);
  function chosenSale() {
    const origins = new Set(given.value().map(({ sale }) => sale ?? null));
    if (source.value !== same) return source.value || null;
    if (origins.size > 1) throw new FieldError(source, "The given-up units came from several places, so choose one.");
    return [...origins][0];
  }
  ask({
    title: "Exchange units",
    text: "For units that are not yet shipped. Settle any difference in price at your payment provider.",
    fields: [
      fieldGroup("The buyer gives up", given.element),
      fieldGroup(
        "The buyer gets",
        wanted.element,
        sales.length > 0 && field("Taken from", source, "After a sale's end, ordinary stock stands in for it."),
      ),
      reason.element,
    ],
    submit: "Exchange them",
    async run(key) {
      const to = wanted.values().map((line) => ({ ...line, sale: chosenSale() }));
      if (!to.length) throw new Error("Name at least one item that the buyer gets.");
      await send("POST", route`reservations/${id}/exchanges`, { from: given.value(), to, reason: reason.value() }, key);
      refresh();
      return "The units are exchanged.";
    },
  });
}

/** @param {Reservation} order @param {() => void} refresh */
function restoreLimit({ id, version }, refresh) {
  ask({
    title: "Let the buyer buy again?",
    text: "What was refunded or returned of this order no longer counts against their limits.",
    submit: "Restore the limit",
    async run() {
      /** @type {Reservation} */
      const after = await send("POST", route`reservations/${id}/restore-limit`);
      refresh();
      return after.version === version ? "The limit had been restored already." : "The limit is restored.";
    },
  });
}

/** @param {Reservation} order @param {AbortSignal} signal @param {() => void} refresh */
export function orderActions(order, signal, refresh) {
  const { lines } = order;
  const isOpen = lines.some(unshipped);
  return [
    isOpen && button("Ship", () => ship(order, refresh), { tone: "primary" }),
    isOpen && button("Exchange", () => exchange(order, signal, refresh)),
    lines.some(withBuyer) && button("Return", () => takeReturn(order, refresh)),
    lines.some(({ sale, refunded, returned }) => sale && refunded + returned > 0) &&
      button("Restore limit", () => restoreLimit(order, refresh)),
    isOpen && button("Refund", () => refund(order, refresh), { tone: "warning" }),
  ];
}
