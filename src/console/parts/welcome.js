// How to begin, for a shop without a sale.

import { h } from "../lib/dom.js";
import { href } from "../lib/links.js";
import { can } from "../lib/session.js";
import { button, linkButton } from "./controls.js";
import { newItem } from "./item-actions.js";

/** @param {string} title @param {string} text @param {Content} action */
const step = (title, text, action) => h("li", {}, h("h3", {}, title), h("p", { class: "muted" }, text), action);

/** @param {string} roles */
const needs = (roles) => h("p", { class: "muted" }, `This needs a key with the role ${roles}.`);

export function welcome() {
  const stock = h(
    "div",
    { class: "actions" },
    button("Add an item", newItem),
    linkButton("Import a file", href("import")),
  );
  const sale = h("div", { class: "actions" }, linkButton("Create a sale", href("new-sale")));
  const request = [
    `curl ${new URL("v1/reservations", location.href)} \\`,
    `  -H "Authorization: Bearer $KEY" \\`,
    `  -d '{"id": "order-1", "buyer": "u-7", "sale": "drop", "lines": [{"sku": "SHOE-42"}]}'`,
  ];
  return h(
    "div",
    { class: "welcome" },
    h("h2", {}, "Your first sale, in three steps"),
    h(
      "ol",
      {},
      step(
        "Stock your items",
        "One at a time, or from a CSV or Excel file.",
        can("stock") ? stock : needs("stock or admin"),
      ),
      step(
        "Set units aside for a sale",
        "Choose when it runs, and how many each buyer may have.",
        can("steer") ? sale : needs("admin"),
      ),
      step("Reserve from your checkout", "Then watch the units go, here.", h("pre", {}, request.join("\n"))),
    ),
  );
}
