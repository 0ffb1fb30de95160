// What a kit is made of: shown, and edited.

import { route, send } from "../lib/api.js";
import { number } from "../lib/format.js";
import { link } from "../lib/links.js";
import { field, numberInput } from "./controls.js";
import { ask } from "./dialog.js";
import { entryList } from "./entry-list.js";
import { listed } from "./frame.js";
import { skuInput } from "./sku-input.js";

/** @param {(Component & {location?: string | null})[]} components */
export const componentList = (components) =>
  listed(
    components.map(({ sku, quantity, location }) => [
      `${number(quantity)} × `,
      link("items", sku),
      location && ` at ${location}`,
    ]),
  );

/** @param {Item} item @param {AbortSignal} signal @param {() => void} refresh */
export function editComponents(item, signal, refresh) {
  const list = entryList("Add a component", (/** @type {Component=} */ given) => {
    const { input, list } = skuInput(signal, given?.sku);
    const units = numberInput({ required: true, max: 10_000, value: given?.quantity ?? 1 });
    return {
      fields: [field("SKU", input), field("Units", units), list],
      value: () => ({ sku: input.value.trim(), quantity: units.valueAsNumber }),
    };
  });
  for (const component of item.components ?? [undefined]) list.add(component);
  ask({
    title: "Components of one kit",
    text: "Reservations keep the kit as it was when they were taken. With no components, it is an ordinary item.",
    fields: list.element,
    submit: "Save",
    async run() {
      const components = list.values();
      await send("PUT", route`items/${item.sku}`, { components });
      refresh();
      return components.length ? "The kit is saved." : "It is an ordinary item.";
    },
  });
}
