// Steers a sale.

import { get, mayHaveWorked, route, send } from "../lib/api.js";
import { counted, number } from "../lib/format.js";
import { href } from "../lib/links.js";
import { button, field, linkButton, numberInput, select } from "./controls.js";
import { ask } from "./dialog.js";
import { toast } from "./notices.js";
import { total } from "./sale-figures.js";

/** @param {Sale} sale @param {() => void} refresh */
function topUp({ sale, items }, refresh) {
  const item = select(items.map(({ sku }) => [sku, sku]));
  const units = numberInput({ required: true, autofocus: items.length === 1 });
  // The API takes the new total. So after a try whose fate is unknown, the next starts where that one did.
  /** @type {{sku: string, from: number, to: number} | undefined} */
  let unsettled;
  ask({
    title: "Top up",
    text: "The units come out of the item's available stock, at the first location that has them.",
    fields: [field("Item", item), field("Units to add", units)],
    submit: "Add units",
    async run() {
      /** @type {Sale} */
      const current = await get(route`sales/${sale}`);
      const sku = item.value;
      const present = current.items.find((other) => other.sku === sku)?.quantity ?? 0;
      const earlier = unsettled?.sku === sku ? unsettled : undefined;
      unsettled = undefined;
      if (earlier && present !== earlier.from && present !== earlier.to) {
        throw new Error(
          `Someone has changed the sale, which now has ${number(present)}. Add to that if you still want to.`,
        );
      }
      const from = earlier?.from ?? present;
      const quantity = from + units.valueAsNumber;
      await send("PUT", route`sales/${sale}`, { items: [{ sku, quantity }] }).catch((error) => {
        if (mayHaveWorked(error)) unsettled = { sku, from, to: quantity };
        throw error;
      });
      refresh();
      return `Added ${counted(units.valueAsNumber, "unit")}, making ${number(quantity)}.`;
    },
  });
}

/** @param {Sale} sale @param {() => void} refresh */
function end(sale, refresh) {
  const line = sale.waiting ? `, and the ${number(sale.waiting)} still waiting are turned away` : "";
  ask({
    title: "End this sale?",
    text: `This is final. Its free units (${number(total(sale, "available"))}) go back to ordinary stock${line}. Holds can still be paid.`,
    submit: "End the sale",
    tone: "danger",
    async run() {
      await send("POST", route`sales/${sale.sale}/end`);
      refresh();
      return "The sale has ended.";
    },
  });
}

/** @param {Sale} sale @param {() => void} refresh */
export function saleActions(sale, refresh) {
  const paused = sale.state === "paused";
  async function toggle() {
    await send("POST", route`sales/${sale.sale}/${paused ? "resume" : "pause"}`);
    refresh();
    toast(paused ? "The sale has resumed." : "The sale is paused. Holds can still be paid.");
  }
  return [
    button(paused ? "Resume" : "Pause", toggle, { key: "pause", tone: paused ? "primary" : undefined }),
    button("Top up", () => topUp(sale, refresh)),
    linkButton("Edit", href("edit-sale", sale.sale)),
    button("End", () => end(sale, refresh), { tone: "warning" }),
  ];
}
