// What one change of a sale did, in the words of the sale's form.

import { duration, moment, number, words } from "../lib/format.js";
import { jsonText } from "../lib/json.js";
import { MODES } from "./sale-figures.js";

const MAX_VALUE_LENGTH = 120;

/** The others are named well enough by the API. @type {Record<string, string>} */
const LABELS = {
  starts_at: "Opens",
  ends_at: "Ends",
  presale_at: "Presale opens",
  allocate_at: "Takes its units",
  hold_seconds: "A hold lasts",
  max_waiting: "Longest queue",
  max_wait_seconds: "Longest wait",
  admit_per_second: "Admitted per second",
  limits: "Shared limits",
  codes: "Access codes",
  quantity: "Units",
  component_only: "Sold only in kits",
};

/** @param {string} field @param {any} value @returns {string} */
function valueWords(field, value) {
  if (value == null) return ["component_only", "withdrawn"].includes(field) ? "no" : "none";
  if (field === "metadata") return jsonText(value);
  if (field === "mode") return MODES[value] ?? value;
  if (field.endsWith("_at")) return moment(value);
  if (typeof value === "number") return field.endsWith("_seconds") ? duration(value) : number(value);
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (Array.isArray(value)) return value.join(", ") || "none";
  return typeof value === "string" ? value : jsonText(value);
}

/** @param {string} field @param {unknown} before @param {unknown} after */
function fieldWords(field, before, after) {
  const [from, to] = [before, after]
    .map((value) => valueWords(field, value))
    .map((text) => (text.length > MAX_VALUE_LENGTH ? `${text.slice(0, MAX_VALUE_LENGTH)}…` : text));
  return field === "revoked_code" ? `Revoked the code ${to}` : `${LABELS[field] ?? words(field)}: ${from} → ${to}`;
}

/** @param {ItemSettings} [before] @param {ItemSettings} [after] */
function itemWords(before, after) {
  return Object.keys({ ...before, ...after }).flatMap((sku) => {
    const [from, to] = [before?.[sku], after?.[sku]];
    if (!to) return `${sku} · Removed`;
    const changed = Object.keys({ ...from, ...to }).filter(
      (field) => valueWords(field, from?.[field]) !== valueWords(field, to[field]),
    );
    // The locations follow the quantity, and are news only without it.
    const told = changed.filter((field) => field !== "locations" || !changed.includes("quantity"));
    return told.map((field) => `${sku} · ${fieldWords(field, from?.[field], to[field])}`);
  });
}

/** A line for each field. @param {SaleChange} change */
export const changeWords = ({ fields, before, after }) =>
  fields.flatMap((field) =>
    field === "items" ? itemWords(before.items, after.items) : fieldWords(field, before[field], after[field]),
  );
