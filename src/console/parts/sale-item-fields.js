// The sale form's items and kits, each with its terms.

import { hasCode } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { quotes } from "../lib/refusals.js";
import { button, checkbox, field, fieldGroup, fieldRow, folded, numberInput, textInput } from "./controls.js";
import { entryList } from "./entry-list.js";
import { blame } from "./field-errors.js";
import { changesIn, jsonInput } from "./inputs.js";
import { skuInput } from "./sku-input.js";

/** A sale may have thousands. */
const ITEMS_AT_ONCE = 200;

/** @typedef {Partial<SaleItem & SaleKit>} Given */

/** @param {Given} given */
function termFields({ group, limit_per_buyer, metadata }) {
  const inputs = {
    group: textInput({ maxlength: 255, value: group }),
    limit_per_buyer: numberInput({ value: limit_per_buyer }),
    metadata: jsonInput(metadata, '{"price": "89.00"}', 4),
  };
  const more = fieldRow(
    field("Its metadata", inputs.metadata, "JSON. Each reservation keeps a copy."),
    field("Its own limit", inputs.limit_per_buyer, "Units for a buyer, besides the sale's limit."),
  );
  return { inputs, group: field("Group", inputs.group), more, isSet: limit_per_buyer != null || metadata != null };
}

/** One that the sale has already keeps its SKU. @param {AbortSignal} signal @param {Given} given */
function skuOf(signal, { sku = "", available }) {
  if (available === undefined) return skuInput(signal, sku);
  return { input: textInput({ value: sku, readonly: true }), list: null };
}

/** @param {AbortSignal} signal @param {Given} [given] */
function itemEntry(signal, given = {}) {
  const [{ input, list }, terms] = [skuOf(signal, given), termFields(given)];
  const quantity = numberInput({ required: true, min: 0, value: given.quantity, readonly: given.withdrawn });
  blame(quantity, (error) => hasCode(error, "insufficient_stock") && quotes(error, input.value.trim()));
  const component_only = checkbox(given.component_only ?? false);
  const changes = changesIn({ ...terms.inputs, quantity, component_only });
  return {
    fields: [field("SKU", input), field(given.withdrawn ? "Units (withdrawn)" : "Units", quantity), terms.group, list],
    below: folded("More about this item", terms.isSet || component_only.checked, [
      terms.more,
      field("Sold only in kits", component_only),
    ]),
    isFixed: input.readOnly,
    value: () => ({ sku: input.readOnly ? input.value : input.value.trim(), ...changes() }),
  };
}

/** @param {AbortSignal} signal @param {Given} [given] */
function kitEntry(signal, given = {}) {
  const [{ input, list }, terms] = [skuOf(signal, given), termFields(given)];
  const changes = changesIn(terms.inputs);
  return {
    fields: [field("Kit", input), terms.group, list],
    below: folded("More about this kit", terms.isSet, terms.more),
    value: () => ({ sku: input.readOnly ? input.value : input.value.trim(), ...changes() }),
  };
}

/** @param {AbortSignal} signal @param {Given[]} givenItems @param {Given[]} givenKits */
export function itemFields(signal, givenItems, givenKits) {
  const unshown = [...givenItems];
  const more = button("Show more items", showMore, { tone: "quiet" });
  const items = entryList("Add another item", (/** @type {Given=} */ given) => itemEntry(signal, given), more);
  const kits = entryList("Add a kit", (/** @type {Given=} */ given) => kitEntry(signal, given));
  function showMore() {
    for (const item of unshown.splice(0, ITEMS_AT_ONCE)) items.add(item);
    more.hidden = !unshown.length;
  }
  showMore();
  for (const kit of givenKits) kits.add(kit);
  const listed = givenKits.filter((kit) => kit.available !== undefined).map(({ sku }) => sku);

  function value() {
    const entries = [...items.values(), ...kits.values()].filter((entry) => Object.keys(entry).length > 1);
    const skus = kits.values().map(({ sku }) => sku);
    return {
      items: entries.length ? entries : undefined,
      kits: JSON.stringify(skus) === JSON.stringify(listed) ? undefined : skus,
    };
  }

  /** @param {string} text */
  const about = (text) => h("p", { class: "muted" }, text);
  const elements = [
    fieldGroup(
      "Items",
      about("Units are the total, taken ones included. A product's sizes share a group."),
      items.element,
    ),
    fieldGroup("Kits", about("What buyers may have made of those items, such as a bundle."), kits.element),
  ];
  return { elements, value };
}
