// Asks how many units of each of an order's lines are meant.

import { h, patch } from "../lib/dom.js";
import { counted, number } from "../lib/format.js";
import { button, field, numberInput } from "./controls.js";
import { FieldError } from "./field-errors.js";

/** The units that are neither shipped nor refunded. @param {Line} line */
export const unshipped = (line) => line.quantity - line.fulfilled - line.refunded;

/** @param {Line} line */
export const withBuyer = (line) => line.fulfilled - line.returned;

/** @param {{quantity: number}[]} lines */
export const unitsIn = (lines) => lines.reduce((sum, line) => sum + line.quantity, 0);

/** @param {Line[]} lines @param {(line: Line) => number} most @param {{startsFull?: boolean}} [options] */
export function linePicker(lines, most, { startsFull } = {}) {
  const isMixed = new Set(lines.map(({ sale }) => sale)).size > 1;
  /** @param {Line} line */
  const label = ({ sku, location, sale }) =>
    `Units of ${sku}${location ? ` at ${location}` : ""}${isMixed ? `, from ${sale ?? "ordinary stock"}` : ""}`;
  const open = lines.filter(most).map((line) => ({
    line,
    units: numberInput({ required: true, min: 0, max: most(line), value: startsFull ? most(line) : 0, oninput: add }),
  }));
  const all = open.reduce((sum, { line }) => sum + most(line), 0);
  const total = h("b", { role: "status" });

  const chosen = () =>
    open
      .map(({ line: { sku, location, sale }, units }) => ({ sku, location, sale, quantity: units.valueAsNumber }))
      .filter(({ quantity }) => quantity > 0);

  function add() {
    patch(total, `Total: ${number(unitsIn(chosen()))} of ${counted(all, "unit")}`);
  }
  function chooseAll() {
    for (const { line, units } of open) units.valueAsNumber = most(line);
    add();
  }
  add();

  return {
    element: [
      open.map(({ line, units }) =>
        field(label(line), units, open.length > 1 ? `Up to ${number(most(line))}.` : undefined),
      ),
      h("div", { class: "spread" }, total, button("Choose all", chooseAll, { tone: "quiet" })),
    ],
    value() {
      if (open[0] && !chosen().length) throw new FieldError(open[0].units, "Choose at least one unit.");
      return chosen();
    },
  };
}
