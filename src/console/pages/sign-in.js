import { h } from "../lib/dom.js";
import { capitalized } from "../lib/format.js";
import { field, form } from "../parts/controls.js";
import { brand } from "../parts/shell.js";

/** @param {(key: string) => Promise<void>} enter @param {string} [reason] why the last visit ended */
export function signInPage(enter, reason) {
  const key = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const hint = "It stays in this tab, and is sent only to Earmark.";
  return h(
    "main",
    { class: "sign-in" },
    h("p", { class: "brand" }, brand()),
    h(
      "div",
      { class: "card sheet page" },
      h("h1", { tabindex: -1 }, "Sign in"),
      reason && h("p", { class: "notice warn", role: "alert" }, capitalized(reason)),
      form({ fields: field("API key", key, hint), submit: "Sign in", run: () => enter(key.value.trim()) }),
    ),
    h(
      "p",
      { class: "muted" },
      "The first start prints a key, or names a file that has it. For another: ",
      h("code", {}, "earmark keys create --role admin"),
    ),
  );
}
