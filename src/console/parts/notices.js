// Tells what went wrong, and what was done.

import { h, patch } from "../lib/dom.js";
import { sentence } from "../lib/refusals.js";

/** A place for an error, which a screen reader announces. Null clears it. */
export function errorSlot() {
  const element = h("div", { class: "notice bad", role: "alert" });
  /** @param {unknown} error */
  const report = (error) => patch(element, error ? sentence(error) : null);
  return { element, report };
}

/** @param {string} text @param {"bad"} [tone] */
export function toast(text, tone) {
  const element = h("p", { class: `toast ${tone ?? ""}` }, text);
  document.getElementById("toasts")?.replaceChildren(element);
  setTimeout(() => element.remove(), tone ? 10000 : 4000);
}

/** @param {unknown} error */
export const toastError = (error) => toast(sentence(error), "bad");
