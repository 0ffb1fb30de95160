// Every sale, those that are running first.

import { h } from "../lib/dom.js";
import { moment, number, percent } from "../lib/format.js";
import { href, link } from "../lib/links.js";
import { keepFresh } from "../lib/live.js";
import { can } from "../lib/session.js";
import { linkButton } from "../parts/controls.js";
import { badge, heading, twoLines } from "../parts/frame.js";
import { meter, nextMoment, total } from "../parts/sale-figures.js";
import { numberColumn, pagedList, table } from "../parts/table.js";
import { welcome } from "../parts/welcome.js";

const ORDER = ["open", "paused", "scheduled", "ended"];

/** @param {Sale} sale */
function timing(sale) {
  const next = nextMoment(sale);
  return next ? `${next.label} ${next.left}` : sale.ended_at && `Ended ${moment(sale.ended_at)}`;
}

/** @param {Sale} sale */
function progress(sale) {
  const [quantity, sold] = [total(sale, "quantity"), total(sale, "sold")];
  const text = h("span", { class: "second" }, `${percent(sold, quantity)} of ${number(quantity)} sold`);
  return [meter({ sold, held: total(sale, "held") }, quantity), text];
}

/** @type {Column<Sale>[]} */
const COLUMNS = [
  { label: "Sale", cell: (sale) => twoLines(link("sales", sale.sale), timing(sale)) },
  { label: "State", cell: (sale) => badge(sale.state) },
  numberColumn("Available", (sale) => total(sale, "available")),
  numberColumn("Held", (sale) => total(sale, "held")),
  numberColumn("Sold", (sale) => total(sale, "sold")),
  { label: "Progress", kind: "wide", cell: progress },
];

/** @param {Sale[]} sales */
function show(sales) {
  if (!sales.length) return welcome();
  const sorted = sales.toSorted((a, b) => ORDER.indexOf(a.state) - ORDER.indexOf(b.state));
  return table(COLUMNS, sorted, (sale) => sale.sale);
}

/** @param {Page} page */
export function salesPage({ root, signal }) {
  // The API lists by name, so a long first page keeps a running sale from hiding behind old ones.
  const list = pagedList({ path: () => "sales", signal, show, pageRows: 500 });
  const actions = can("steer") && linkButton("New sale", href("new-sale"), "primary");
  root.append(heading("Sales", { actions }), h("div", { class: "card" }, list.element));
  keepFresh(signal, 2000, list.refresh);
}
