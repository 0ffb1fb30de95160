// A list in a form, whose entries a person adds and removes.

import { h } from "../lib/dom.js";
import { button } from "./controls.js";

/**
 * @template Given, Value
 * @param {string} addLabel
 * @param {(given?: Given) => {fields: Content, below?: Content, isFixed?: boolean, value: () => Value}} make
 * @param {Content} [moreButtons]
 */
export function entryList(addLabel, make, moreButtons) {
  /** @type {Set<() => Value>} */
  const values = new Set();
  const entries = h("div", { class: "entries" });
  const adder = button(addLabel, () => add().querySelector("input")?.focus(), { tone: "quiet" });

  /** @param {Given} [given] */
  function add(given) {
    const { fields, below, isFixed, value } = make(given);
    function remove() {
      values.delete(value);
      entry.remove();
      adder.focus();
    }
    const line = h("div", { class: "line" }, fields, !isFixed && button("Remove", remove, { tone: "quiet" }));
    const entry = h("div", { class: "entry" }, line, below);
    values.add(value);
    entries.append(entry);
    return entry;
  }

  return {
    element: [entries, h("div", { class: "adders" }, adder, moreButtons)],
    add,
    values: () => [...values].map((value) => value()),
  };
}
