// Steers a sale.

import { route, send } from "../lib/api.js";
import { number } from "../lib/format.js";
import { href } from "../lib/links.js";
import { button, field, linkButton, numberInput } from "./controls.js";
import { ask } from "./dialog.js";
import { valueIn } from "./inputs.js";
import { toast } from "./notices.js";
import { askToDelete } from "./removal.js";
import { total } from "./sale-figures.js";
import { topUp } from "./sale-item-actions.js";

/** @param {Sale} sale @param {() => void} refresh */
function setPace({ sale, admit_per_second }, refresh) {
  const pace = numberInput({ value: admit_per_second, max: 100_000 });
  ask({
    title: "Set the pace",
    text: "Waiters become holds no faster than this, over all of the sale's items.",
    fields: field("Admitted per second", pace, "Empty: as fast as there are units."),
    submit: "Set the pace",
    async run() {
      await send("PUT", route`sales/${sale}`, { admit_per_second: valueIn(pace) });
      refresh();
      return "The pace is set.";
    },
  });
}

/** @param {Sale} sale @param {() => void} refresh */
function end(sale, refresh) {
  const waiters = sale.waiting ? `, and the ${number(sale.waiting)} still waiting are turned away` : "";
  ask({
    title: "End this sale?",
    text: `This is final. Its free units (${number(total(sale, "available"))}) go back to ordinary stock${waiters}. Holds can still be paid.`,
    submit: "End the sale",
    tone: "danger",
    async run() {
      await send("POST", route`sales/${sale.sale}/end`);
      refresh();
      return "The sale has ended.";
    },
  });
}

/** @param {Sale} sale */
export function deleteSale({ sale }) {
  askToDelete({
    noun: "sale",
    name: sale,
    path: route`sales/${sale}`,
    text: "This is final. Its units go back to ordinary stock, and its access codes go with it.",
    onGone: () => location.replace(href("sales")),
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
    sale.items.some(({ withdrawn }) => !withdrawn) && button("Top up", () => topUp(sale, refresh)),
    sale.mode !== "instant" && button("Pace", () => setPace(sale, refresh)),
    linkButton("Codes", href("codes", sale.sale)),
    linkButton("Edit", href("edit-sale", sale.sale)),
    button("End", () => end(sale, refresh), { tone: "warning" }),
  ];
}
