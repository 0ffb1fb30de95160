// The shop's items, and a search among them.

import { h } from "../lib/dom.js";
import { href, link } from "../lib/links.js";
import { can } from "../lib/session.js";
import { button, field, linkButton, textInput } from "../parts/controls.js";
import { empty, heading, twoLines } from "../parts/frame.js";
import { newItem } from "../parts/item-actions.js";
import { FIGURE_COLUMNS, itemBadge } from "../parts/item-figures.js";
import { pagedList, table } from "../parts/table.js";

/** @type {Column<Item>[]} */
const COLUMNS = [
  { label: "Item", cell: (item) => twoLines([link("items", item.sku), " ", itemBadge(item)], item.name) },
  // The badge tells of a shortfall.
  ...FIGURE_COLUMNS.filter(({ label }) => label !== "Shortfall"),
];

/** @param {Page} page */
export function itemsPage({ root, query, signal }) {
  const search = textInput({ type: "search", maxlength: 255, value: query.get("q"), placeholder: "SKU or name" });
  const asked = () => ({ q: search.value.trim() });

  /** @param {Item[]} items */
  function show(items) {
    if (items.length) return table(COLUMNS, items, (item) => item.sku);
    return empty(asked().q ? "No SKU or name contains that." : "There are no items yet.");
  }
  const list = pagedList({ path: () => "items", query: asked, signal, show });

  let timer = 0;
  search.oninput = () => {
    // So that Back returns to this search.
    history.replaceState(null, "", href("items", "", asked()));
    clearTimeout(timer);
    timer = setTimeout(list.restart, 200);
  };

  const actions = [
    linkButton("Locations", href("locations")),
    can("stock") && [linkButton("Import a file", href("import")), button("New item", newItem, { tone: "primary" })],
  ];
  const filters = h("div", { class: "filters", role: "search" }, field("Search", search));
  root.append(heading("Items", { actions }), h("div", { class: "card" }, filters, list.element));
  void list.restart();
}
