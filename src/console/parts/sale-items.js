// A sale's items and kits, with their figures and terms.

import { h, patch } from "../lib/dom.js";
import { number, words } from "../lib/format.js";
import { itemsNamed } from "../lib/items.js";
import { link } from "../lib/links.js";
import { keepFresh } from "../lib/live.js";
import { can } from "../lib/session.js";
import { button, textInput } from "./controls.js";
import { badge, card, shortJson, twoLines } from "./frame.js";
import { componentList } from "./kit.js";
import { total } from "./sale-figures.js";
import { addItem, saleItemActions } from "./sale-item-actions.js";
import { actionColumn, MAX_ROWS, numberColumn, shortTable } from "./table.js";

/** @param {Terms & Partial<SaleItem>} terms @param {Set<string>} stopped */
function nameAndTerms({ sku, group, limit_per_buyer, component_only, withdrawn, metadata }, stopped) {
  const terms = [
    group && `Group ${group}`,
    limit_per_buyer && `Its own limit: ${number(limit_per_buyer)} per buyer`,
    component_only && "Only in kits",
  ];
  const name = [
    link("items", sku),
    withdrawn && [" ", badge("withdrawn")],
    stopped.has(sku) && [" ", badge("stopped")],
  ];
  return [twoLines(name, terms.filter(Boolean).join(" · ")), shortJson(metadata)];
}

/** @param {Sale} sale @returns {Column<SaleItem>[]} */
function figureColumns(sale) {
  /** @param {SaleFigure[]} figures */
  const ifAny = (...figures) => figures.filter((figure) => total(sale, figure) > 0);
  /** @type {SaleFigure[]} */
  const shown = [
    "quantity",
    ...ifAny("planned"),
    "available",
    "held",
    "sold",
    ...ifAny("waiting", "lost", "handed_back"),
  ];
  return shown.map((figure) => numberColumn(words(figure), (/** @type {SaleItem} */ item) => item[figure]));
}

/** @param {Set<string>} stopped @returns {Column<SaleKit>[]} */
const kitColumns = (stopped) => [
  { label: "Kit", cell: (kit) => nameAndTerms(kit, stopped) },
  { label: "Made of", cell: (kit) => componentList(kit.components) },
  numberColumn("Can be made", (kit) => kit.available),
];

/** @param {AbortSignal} signal @param {() => void} refresh */
export function saleItems(signal, refresh) {
  const [rows, kits, adder] = [h("div"), h("div", { hidden: true }), h("span")];
  const search = textInput({ type: "search", placeholder: "Find a SKU", "aria-label": "Find a SKU", oninput: draw });
  /** @type {Sale | undefined} */
  let sale;
  /** @type {Set<string>} */
  let stopped = new Set();

  /** @template {Terms} T @param {T[]} all */
  const matching = (all) => all.filter(({ sku }) => sku.toLowerCase().includes(search.value.trim().toLowerCase()));

  function draw() {
    const shown = sale;
    if (!shown) return;
    /** @type {Column<SaleItem>[]} */
    const columns = [{ label: "SKU", cell: (item) => nameAndTerms(item, stopped) }, ...figureColumns(shown)];
    const [isLive, hasHolds] = [shown.state !== "ended", total(shown, "held") > 0];
    if (can("steer") && (isLive || hasHolds))
      columns.push(actionColumn((item) => saleItemActions(shown, item, refresh)));
    patch(
      rows,
      shortTable(columns, matching(shown.items), ({ sku }) => sku),
    );
    patch(adder, can("steer") && isLive && button("Add an item", () => addItem(shown, signal, refresh)));
    patch(kits, shown.kit_terms.length > 0 && card("Kits", shortTable(kitColumns(stopped), matching(shown.kit_terms))));
    kits.hidden = shown.kit_terms.length === 0;
    search.hidden = Math.max(shown.items.length, shown.kit_terms.length) <= MAX_ROWS;
  }

  // Being stopped belongs to the item, so the sale does not tell it.
  const readStopped = keepFresh(signal, 5000, async () => {
    if (!sale || sale.state === "ended") return;
    const shown = [...matching(sale.items).slice(0, MAX_ROWS), ...matching(sale.kit_terms).slice(0, MAX_ROWS)];
    const items = await itemsNamed(
      shown.map(({ sku }) => sku),
      signal,
    );
    stopped = new Set(items.filter((item) => item.stopped).map(({ sku }) => sku));
    draw();
  });

  return {
    element: [card("Items", rows, h("div", { class: "actions" }, search, adder)), kits],
    /** @param {Sale} fresh */
    show(fresh) {
      const isFirst = !sale;
      sale = fresh;
      draw();
      if (isFirst) readStopped();
    },
  };
}
