// Buttons, fields and forms.

import { h } from "../lib/dom.js";
import { FieldError, formErrors, labelOf, named, unfold } from "./field-errors.js";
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
 * @param {{tone?: string, key?: string, name?: string, repeats?: boolean}} [more]
 *   buttons with one key share their place and focus; one that `repeats` takes every click of several
 */
export function button(label, work, { tone, key = label, name, repeats } = {}) {
  /** @param {MouseEvent & {currentTarget: Element}} event */
  function onclick(event) {
    // The second click of a double click could land on what the first made of the button.
    if (repeats || event.detail < 2) void once(event.currentTarget, work, toastError);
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

/** @param {string} legend @param {Content[]} content */
export const fieldGroup = (legend, ...content) => h("fieldset", {}, h("legend", {}, legend), content);

/** @param {Content[]} content */
export const fieldRow = (...content) => h("div", { class: "row" }, content);

/** Fields that are seldom needed. @param {string} summary @param {boolean} open @param {Content} content */
export const folded = (summary, open, content) => h("details", { open }, h("summary", {}, summary), content);

/** @param {import("../lib/dom.js").Attributes} attributes @param {string} [text] */
export const textArea = (attributes, text) =>
  h("textarea", { autocapitalize: "off", spellcheck: "false", ...attributes }, text);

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
  named({ reason: input });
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
    report(null);
    // The browser takes spaces for an answer.
    const blank = [...element.querySelectorAll("input")].find(
      (input) => input.required && input.willValidate && !input.value.trim(),
    );
    if (blank) report(new FieldError(blank, `“${labelOf(blank)}” needs more than spaces.`));
    else void once(sender, run, report);
  }
  const actions = h("div", { class: "actions" }, beside, sender);
  const element = h("form", { class: "form", onsubmit }, fields, error.element, actions);
  const report = formErrors(element, error.report);
  element.addEventListener("invalid", ({ target }) => target instanceof Element && unfold(target), { capture: true });
  return element;
}
