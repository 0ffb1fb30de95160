// Inputs that stand for fields of the API, and what a person has changed in them.

import { localTime } from "../lib/days.js";
import { h } from "../lib/dom.js";
import { jsonText, parseTyped } from "../lib/json.js";
import { textArea } from "./controls.js";

/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Input */

/** @param {string | null} [time] */
export const timeInput = (time) => h("input", { type: "datetime-local", step: 1, value: time && localTime(time) });

/** @param {unknown} value @param {string} placeholder @param {number} maxKibibytes */
export function jsonInput(value, placeholder, maxKibibytes) {
  const text = jsonText(value, 2);
  const input = textArea({ rows: Math.min(Math.max(text.split("\n").length, 2), 8), placeholder }, text);
  input.oninput = () => {
    try {
      const fits = new Blob([jsonText(valueIn(input))]).size <= maxKibibytes * 1024;
      input.setCustomValidity(fits ? "" : `This may have up to ${maxKibibytes} KiB.`);
    } catch {
      input.setCustomValidity(`This must be JSON, such as ${placeholder}.`);
    }
  };
  return input;
}

/** An empty input means none, and a text area holds JSON. @param {Input} input @returns {unknown} */
export function valueIn(input) {
  if (input instanceof HTMLInputElement && input.type === "checkbox") return input.checked;
  const text = input.value.trim();
  if (!text) return null;
  if (input.type === "datetime-local") return new Date(text).toISOString();
  if (input.type === "textarea") return parseTyped(text);
  return input.type === "number" ? Number(text) : text;
}

/** @param {Input} input */
const stateOf = (input) => `${input.value} ${input instanceof HTMLInputElement && input.checked}`;

/**
 * Answers a function that gives the fields which differ from now. Sending only those undoes nobody else's change.
 * @param {Record<string, Input>} inputs
 */
export function changesIn(inputs) {
  const before = new Map(Object.values(inputs).map((input) => [input, stateOf(input)]));
  return () => {
    const changed = Object.entries(inputs).filter(([, input]) => stateOf(input) !== before.get(input));
    return Object.fromEntries(changed.map(([name, input]) => [name, valueIn(input)]));
  };
}
