// Changes what a live sale offers.

import { get, hasCode, mayHaveWorked, route, send } from "../lib/api.js";
import { counted, number } from "../lib/format.js";
import { button, field, numberInput, select, textInput, typed } from "./controls.js";
import { ask } from "./dialog.js";
import { blame, FieldError } from "./field-errors.js";
import { valueIn } from "./inputs.js";
import { releaseHolds } from "./release-holds.js";
import { skuInput } from "./sku-input.js";

/** @param {import("../lib/dom.js").Attributes} [attributes] */
function unitsInput(attributes) {
  const input = numberInput({ required: true, ...attributes });
  blame(input, (error) => hasCode(error, "insufficient_stock"));
  return input;
}

/** Answers the item's new total, as text. @param {string} sale @param {string} sku @param {number} delta @param {string} key */
async function changeBy(sale, sku, delta, key) {
  /** @type {Sale} */
  const after = await send("POST", route`sales/${sale}/top-ups`, { items: [{ sku, delta }] }, key);
  return number(after.items.find((item) => item.sku === sku)?.quantity ?? 0);
}

/** @param {Sale} sale */
const sourceOfUnits = ({ items }) =>
  items.some(({ planned }) => planned > 0)
    ? "The units are planned, and stay in stock until the sale takes its own."
    : "The units come out of the item's available stock, at the first location that has them.";

/** @param {Sale} sale @param {() => void} refresh */
export function topUp(sale, refresh) {
  const offered = sale.items.filter(({ withdrawn }) => !withdrawn);
  const [item, units] = [select(offered.map(({ sku }) => [sku, sku])), unitsInput({ autofocus: offered.length === 1 })];
  ask({
    title: "Top up",
    text: sourceOfUnits(sale),
    fields: [field("Item", item), field("Units to add", units)],
    submit: "Add units",
    async run(key) {
      const total = await changeBy(sale.sale, item.value, units.valueAsNumber, key);
      refresh();
      return `Added ${counted(units.valueAsNumber, "unit")}, making ${total}.`;
    },
  });
}

/** @param {Sale} sale @param {AbortSignal} signal @param {() => void} refresh */
export function addItem(sale, signal, refresh) {
  const { input, list } = skuInput(signal);
  const [units, limit, group] = [unitsInput(), numberInput(), textInput({ maxlength: 255 })];
  const path = route`sales/${sale.sale}`;
  let maybeAdded = "";
  ask({
    title: "Add an item to the sale",
    text: sourceOfUnits(sale),
    fields: [
      field("SKU", input),
      list,
      field("Units", units),
      field("Group (optional)", group, "A product's sizes share one."),
      field("Its own limit (optional)", limit, "Units for a buyer, besides the sale's limit."),
    ],
    submit: "Add the item",
    async run() {
      const sku = input.value.trim();
      /** @type {Sale} */
      const current = await get(path);
      // The same call would resize an item that is there. A second try may find the first one's.
      if (sku !== maybeAdded && current.items.some((item) => item.sku === sku)) {
        throw new FieldError(input, "The sale has that item already.");
      }
      const terms = { group: typed(group), limit_per_buyer: valueIn(limit) ?? undefined };
      await send("PUT", path, { items: [{ sku, quantity: units.valueAsNumber, ...terms }] }).catch((error) => {
        if (mayHaveWorked(error)) maybeAdded = sku;
        throw error;
      });
      refresh();
      return "The item is in the sale.";
    },
  });
}

/** @param {string} sale @param {SaleItem} item @param {() => void} refresh */
function lower(sale, { sku, available, planned }, refresh) {
  const units = unitsInput();
  ask({
    title: `Lower ${sku}`,
    text: `Only units that nobody has taken can go back to ordinary stock. It has ${number(available + planned)}.`,
    fields: field("Units to take out", units),
    submit: "Take them out",
    async run(key) {
      const total = await changeBy(sale, sku, -units.valueAsNumber, key);
      refresh();
      return `Took out ${counted(units.valueAsNumber, "unit")}, leaving ${total}.`;
    },
  });
}

/** @param {string} sale @param {SaleItem} item @param {() => void} refresh */
function withdraw(sale, { sku, available, waiting }, refresh) {
  const waiters = waiting ? `, and the ${number(waiting)} waiting for it are turned away` : "";
  ask({
    title: `Withdraw ${sku}?`,
    text: `Nobody else can take it in this sale. Its free units (${number(available)}) go back to ordinary stock${waiters}. Its holds can still be paid, unless you then release them.`,
    submit: "Withdraw it",
    tone: "danger",
    async run() {
      await send("PUT", route`sales/${sale}`, { items: [{ sku, withdrawn: true }] });
      refresh();
      return "The item is withdrawn.";
    },
  });
}

/** @param {Sale} sale @param {SaleItem} item @param {() => void} refresh */
function offerAgain(sale, { sku, quantity, handed_back }, refresh) {
  const units = unitsInput({ value: handed_back || null });
  ask({
    title: `Offer ${sku} again`,
    text: sourceOfUnits(sale),
    fields: field("Units to add", units),
    submit: "Offer it",
    async run() {
      const item = { sku, withdrawn: false, quantity: quantity - handed_back + units.valueAsNumber };
      await send("PUT", route`sales/${sale.sale}`, { items: [item] });
      refresh();
      return "The item is on sale again.";
    },
  });
}

/** @param {Sale} sale @param {SaleItem} item @param {() => void} refresh */
export function saleItemActions(sale, item, refresh) {
  const { sku, withdrawn, held } = item;
  /** @param {string} label @param {() => void} work */
  const action = (label, work) => button(label, work, { tone: "quiet", name: `${label}: ${sku}` });
  const isOver = sale.state === "ended";
  if (!isOver && !withdrawn) {
    return [
      action("Lower", () => lower(sale.sale, item, refresh)),
      action("Withdraw", () => withdraw(sale.sale, item, refresh)),
    ];
  }
  return [
    held > 0 && action("Release holds", () => releaseHolds({ sku, sale: sale.sale }, refresh)),
    !isOver && action("Offer again", () => offerAgain(sale, item, refresh)),
  ];
}
