// Shows a form's refusal beside the field that it is about.

import { h } from "../lib/dom.js";
import { fieldsIn, sentence } from "../lib/refusals.js";

/** @type {WeakMap<Element, (error: unknown) => boolean>} */
const blamed = new WeakMap();
let notes = 0;

/** An error that the page itself finds in a field. */
export class FieldError extends Error {
  /** @param {HTMLElement} control @param {string} text */
  constructor(control, text) {
    super(text);
    this.control = control;
  }
}

/** Tells the form which of the API's fields these stand for. @template {Record<string, HTMLElement>} T @param {T} controls */
export function named(controls) {
  for (const [name, control] of Object.entries(controls)) control.dataset.field = name;
  return controls;
}

/** For refusals that name no field. @param {HTMLElement} control @param {(error: unknown) => boolean} isAboutIt */
export const blame = (control, isAboutIt) => void blamed.set(control, isAboutIt);

/** @param {Element | undefined} control */
export const labelOf = (control) =>
  control
    ?.closest("label")
    ?.querySelector("span")
    ?.textContent?.replace(/ \(optional\)$/, "");

/** Nobody can be pointed to a field that is folded away. @param {Element} control */
export const unfold = (control) => control.closest("details")?.setAttribute("open", "");

/** @param {HTMLElement} control @param {string} text @returns {() => void} takes it away again */
function showBeside(control, text) {
  const note = h("p", { id: `error-${++notes}`, class: "field-error", role: "alert" }, text);
  // Within a line of fields it would push its neighbours out of step.
  const line = control.closest(".line");
  if (line) line.after(note);
  else control.closest("label")?.after(note);
  control.setAttribute("aria-errormessage", note.id);
  control.ariaInvalid = "true";
  unfold(control);
  control.focus();
  note.scrollIntoView({ block: "nearest" });
  return () => {
    note.remove();
    control.removeAttribute("aria-errormessage");
    control.ariaInvalid = null;
  };
}

/**
 * Answers a function that shows an error, or with null clears it.
 * @param {HTMLFormElement} form @param {(text: string | null) => void} showBelow for those that are about no field
 */
export function formErrors(form, showBelow) {
  let clear = () => {};
  /** @param {unknown} error */
  return (error) => {
    clear();
    showBelow(null);
    if (!error) return;
    const controls = [...form.elements].filter((control) => control instanceof HTMLElement);
    /** @param {string} name */
    const controlFor = (name) => controls.find((control) => control.dataset.field === name);
    const text = sentence(error, (name) => labelOf(controlFor(name)));
    const suspects = [
      error instanceof FieldError ? error.control : undefined,
      controls.find((control) => blamed.get(control)?.(error)),
      ...fieldsIn(error).map(controlFor),
    ];
    const control = suspects.find((suspect) => suspect && !suspect.closest("[hidden]"));
    if (control) clear = showBeside(control, text);
    else showBelow(text);
  };
}
