// Changes items and their stock.

import { get, hasCode, route, send } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { counted, number, signed } from "../lib/format.js";
import { href } from "../lib/links.js";
import {
  button,
  checkbox,
  field,
  MAX_QUANTITY,
  numberInput,
  reasonField,
  select,
  textInput,
  typed,
} from "./controls.js";
import { creator } from "./creation.js";
import { ask } from "./dialog.js";
import { blame, named } from "./field-errors.js";
import { harmWords } from "./item-figures.js";
import { editComponents } from "./kit.js";
import { askToDelete } from "./removal.js";

/** Shown only where the shop has more than one. @param {Item} item */
async function locationField(item) {
  /** @type {List<{location: string}>} */
  const { data } = await get("locations", { limit: 1000 });
  const control = select(
    data.map(({ location }) => [location, location]),
    item.locations[0]?.location ?? "main",
  );
  const figures = () => item.locations.find(({ location }) => location === control.value);
  return { element: data.length > 1 && field("Location", control), control, figures };
}

/** @param {Item} item @param {() => void} refresh */
async function adjust(item, refresh) {
  const [place, reason] = [await locationField(item), reasonField()];
  const delta = numberInput({ required: true, min: -MAX_QUANTITY, autofocus: true });
  named({ delta });
  blame(delta, (error) => hasCode(error, "insufficient_stock"));
  ask({
    title: "Adjust the stock",
    fields: [place.element, field("Change", delta, "Such as 20 for a delivery, or -2 for breakage."), reason.element],
    submit: "Adjust",
    async run(key) {
      const body = { delta: delta.valueAsNumber, location: place.control.value, reason: reason.value() };
      /** @type {Item} */
      const after = await send("POST", route`items/${item.sku}/adjustments`, body, key);
      refresh();
      return `Adjusted by ${signed(body.delta)}: ${number(after.on_hand)} on hand.`;
    },
  });
}

/** @param {Item} item @param {() => void} refresh */
async function count(item, refresh) {
  const [place, reason] = [await locationField(item), reasonField()];
  const found = numberInput({ required: true, min: 0, autofocus: true });
  const [booked, warning] = [h("span"), h("p", { class: "notice warn", role: "status" })];
  const expected = () => place.figures()?.on_hand ?? 0;
  function explain() {
    const { held = 0, committed = 0, in_sales = 0 } = place.figures() ?? {};
    // Sales give up their free units before any order goes short.
    const missing = held + committed - found.valueAsNumber;
    const harm = harmWords(Math.min(in_sales, in_sales + missing), missing);
    patch(booked, `Earmark has ${counted(expected(), "unit")} on hand here. Count all of them, reserved or not.`);
    patch(warning, harm && `This ${harm}.`);
  }
  found.oninput = explain;
  place.control.onchange = explain;
  explain();
  ask({
    title: "Record a count",
    text: booked,
    fields: [place.element, field("Units on the shelf", found), warning, reason.element],
    submit: "Record the count",
    async run(key) {
      const figures = { on_hand: found.valueAsNumber, expected_on_hand: expected() };
      const body = { ...figures, location: place.control.value, reason: reason.value() };
      await send("POST", route`items/${item.sku}/counts`, body, key).catch(async (error) => {
        if (!hasCode(error, "stale_count")) throw error;
        item.locations = (await get(route`items/${item.sku}`)).locations;
        explain();
        throw new Error("The stock has changed since you opened this. If your count still holds, record it again.");
      });
      refresh();
      return `Counted ${counted(body.on_hand, "unit")}.`;
    },
  });
}

/** @param {Item} item @param {() => void} refresh */
function edit(item, refresh) {
  const name = textInput({ value: item.name, maxlength: 255 });
  const low = numberInput({ value: item.low_stock_threshold, min: 0 });
  const stopped = checkbox(item.stopped);
  named({ name, low_stock_threshold: low });
  ask({
    title: "Edit the item",
    fields: [
      field("Name", name),
      !item.components && field("Low at", low, "An event tells when the free units fall to this."),
      field("Refuse new reservations", stopped),
    ],
    submit: "Save",
    async run() {
      const threshold = low.value ? low.valueAsNumber : null;
      const body = { name: typed(name) ?? null, low_stock_threshold: threshold, stopped: stopped.checked };
      const changed = Object.entries(body).filter(([field, value]) => value !== Reflect.get(item, field));
      await send("PUT", route`items/${item.sku}`, Object.fromEntries(changed));
      refresh();
      return "The item is changed.";
    },
  });
}

/** @param {Item} item @param {AbortSignal} signal @param {() => void} refresh */
export function itemActions(item, signal, refresh) {
  const editor = button("Edit", () => edit(item, refresh));
  const makeUp = () => editComponents(item, signal, refresh);
  if (item.components) return [button("Edit components", makeUp, { tone: "primary", key: "kit" }), editor];
  return [
    button("Adjust", () => adjust(item, refresh), { tone: "primary" }),
    button("Count", () => count(item, refresh)),
    item.on_hand + item.shortfall === 0 && button("Make it a kit", makeUp, { key: "kit" }),
    editor,
  ];
}

/** @param {Item} item */
export function deleteItem({ sku }) {
  askToDelete({
    noun: "item",
    name: sku,
    path: route`items/${sku}`,
    text: "It must have no units, no open order and no part in a live sale or a kit. Its history stays, and the SKU can be used again.",
    onGone: () => location.replace(href("items")),
  });
}

export function newItem() {
  const [code, name] = [textInput({ required: true, maxlength: 255 }), textInput({ maxlength: 255 })];
  const units = numberInput({ min: 0 });
  named({ sku: code, name });
  const create = creator(code, "An item has that SKU already.");
  ask({
    title: "New item",
    fields: [field("SKU", code), field("Name (optional)", name), field("Units on hand (optional)", units)],
    submit: "Add the item",
    async run(key) {
      const sku = code.value.trim();
      await create(route`items/${sku}`, { name: typed(name) });
      if (units.valueAsNumber > 0)
        await send("POST", route`items/${sku}/adjustments`, { delta: units.valueAsNumber }, key);
      location.hash = href("items", sku);
      return "The item is added.";
    },
  });
}
