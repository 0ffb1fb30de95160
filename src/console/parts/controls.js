// Buttons, fields and forms.

import { h } from "../lib/dom.js";
import { errorSlot, toastError } from "./notices.js";

export const MAX_QUANTITY = 1_000_000_000;

/** @type {WeakSet<Element>} */
const working = new WeakSet();
let hints = 0;

/**
 * Ignores further presses until the work is done. Disabling the button would drop the focus.
 * @param {Element} button @param {() => unknown} work @param {(error: unknown) => void} report
 */
async function once(button, work, report) {
  if (working.has(button)) return;
  working.add(button);
  button.setAttribute("aria-busy", "true");
  try {
    await work();
  } catch (error) {
    report(error);
  }
  working.delete(button);
  button.removeAttribute("aria-busy");
}

/**
 * @param {string} label @param {() => unknown} work
 * @param {{tone?: string, key?: string, name?: string}} [more] buttons with one key share their place and focus
 */
export function button(label, work, { tone, key = label, name } = {}) {
  /** @param {MouseEvent & {currentTarget: Element}} event */
  function onclick(event) {
    // The second click of a double click could land on what the first made of the button.
    if (event.detail < 2) void once(event.currentTarget, work, toastError);
  }
  return h("button", { type: "button", class: tone, "data-key": key, "aria-label": name, onclick }, label);
}

/** @param {string} label @param {string} href @param {string} [tone] */
export const linkButton = (label, href, tone = "") => h("a", { class: `button ${tone}`, href }, label);

/** @param {string} label @param {HTMLElement} control @param {string} [hint] */
export function field(label, control, hint) {
  const id = `hint-${++hints}`;
  if (hint) control.setAttribute("aria-describedby", id);
  const isBox = control.getAttribute("type") === "checkbox";
  const parts = isBox ? [control, h("span", {}, label)] : [h("span", {}, label), control];
  return h("div", { class: isBox ? "field box" : "field" }, h("label", {}, parts), hint && h("small", { id }, hint));
}

/** @param {import("../lib/dom.js").Attributes} [attributes] */
export const textInput = (attributes) =>
  h("input", { type: "text", autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });

/** @param {import("../lib/dom.js").Attributes} [attributes] */
export const numberInput = (attributes) => h("input", { type: "number", min: 1, max: MAX_QUANTITY, ...attributes });

/** @param {boolean} checked */
export const checkbox = (checked) => h("input", { type: "checkbox", checked });

/** @param {[string, string][]} options values with their labels @param {string} [chosen] */
export const select = (options, chosen) =>
  h(
    "select",
    {},
    options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );

/** What was typed, or undefined for nothing. @param {HTMLInputElement} input */
export const typed = (input) => input.value.trim() || undefined;

/** The optional reason that the ledger keeps. */
export function reasonField() {
  const input = textInput({ maxlength: 1000 });
  return { element: field("Reason (optional)", input), value: () => typed(input) };
}

/**
 * A form that cannot be sent twice at once, and shows why it was refused.
 * @param {{fields?: Content, submit: string, tone?: string, beside?: Content, run: () => unknown}} parts
 */
export function form({ fields, submit, tone = "primary", beside, run }) {
  const error = errorSlot();
  const sender = h("button", { type: "submit", class: tone }, submit);
  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    error.report(null);
    void once(sender, run, error.report);
  }
  return h("form", { class: "form", onsubmit }, fields, error.element, h("div", { class: "actions" }, beside, sender));
}
