// Stands in for the console while Earmark does not answer.

import { h } from "../lib/dom.js";
import { sentence } from "../lib/refusals.js";
import { signOut } from "../lib/session.js";
import { button } from "../parts/controls.js";
import { brand } from "../parts/shell.js";

/** @param {unknown} error */
export const outagePage = (error) =>
  h(
    "main",
    { class: "sign-in" },
    h("p", { class: "brand" }, brand()),
    h(
      "div",
      { class: "card sheet page" },
      h("h1", { tabindex: -1 }, "Waiting for Earmark"),
      h("p", { class: "notice warn", role: "alert" }, sentence(error)),
      h("p", { class: "muted" }, "You are still signed in. The page comes back by itself."),
      button("Sign out", () => signOut()),
    ),
  );
