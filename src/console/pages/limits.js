// The named limits, and the sales that share each.

import { h } from "../lib/dom.js";
import { link } from "../lib/links.js";
import { can } from "../lib/session.js";
import { button } from "../parts/controls.js";
import { empty, heading, listed } from "../parts/frame.js";
import { limitActions, newLimit } from "../parts/limit-actions.js";
import { actionColumn, numberColumn, pagedList, table } from "../parts/table.js";

/** @param {Page} page */
export function limitsPage({ root, signal }) {
  const refresh = () => void list.refresh();
  /** @type {Column<Limit>[]} */
  const columns = [
    { label: "Limit", cell: ({ name }) => h("bdi", {}, name) },
    numberColumn("Units per buyer", (limit) => limit.limit_per_buyer),
    { label: "Sales", kind: "wide", cell: ({ sales }) => listed(sales.map((sale) => link("sales", sale))) },
    actionColumn((limit) => can("steer") && limitActions(limit, refresh)),
  ];
  /** @param {Limit[]} limits @returns {Content} */
  const show = (limits) =>
    limits.length ? table(columns, limits, ({ name }) => name) : empty("There are no shared limits yet.");
  const list = pagedList({ path: () => "limits", signal, show });

  const about = "One limit over several sales, such as three units a day. A sale joins one in its form.";
  const actions = can("steer") && button("New limit", () => newLimit(refresh), { tone: "primary" });
  root.append(heading("Shared limits", { back: "sales", about, actions }), h("div", { class: "card" }, list.element));
  refresh();
}
