// The sales: those that are running first, or one day's in order.

import { now } from "../lib/clock.js";
import { dayOf, midnight } from "../lib/days.js";
import { h } from "../lib/dom.js";
import { number, percent, period, words } from "../lib/format.js";
import { href, link } from "../lib/links.js";
import { keepFresh } from "../lib/live.js";
import { can } from "../lib/session.js";
import { button, field, linkButton, select, textInput, typed } from "../parts/controls.js";
import { empty, heading, twoLines } from "../parts/frame.js";
import { MODES, meter, nextMoment, saleBadge, total } from "../parts/sale-figures.js";
import { numberColumn, pagedList, table } from "../parts/table.js";
import { welcome } from "../parts/welcome.js";

const STATES = ["open", "paused", "scheduled", "ended"];

/** @param {Sale} sale */
function timing(sale) {
  const next = nextMoment(sale);
  return twoLines(period(sale.starts_at, sale.ended_at ?? sale.ends_at), next && `${next.label} ${next.left}`);
}

/** @param {Sale} sale */
function progress(sale) {
  const [quantity, sold, planned] = [total(sale, "quantity"), total(sale, "sold"), total(sale, "planned")];
  const text = planned ? `${number(planned)} planned` : `${percent(sold, quantity)} of ${number(quantity)} sold`;
  return twoLines(meter({ sold, held: total(sale, "held") }, quantity), text);
}

/** @type {Column<Sale>[]} */
const COLUMNS = [
  { label: "Sale", cell: (sale) => twoLines(link("sales", sale.sale), MODES[sale.mode]) },
  { label: "State", cell: saleBadge },
  { label: "When", cell: timing },
  numberColumn("Available", (sale) => total(sale, "available")),
  numberColumn("Held", (sale) => total(sale, "held")),
  numberColumn("Sold", (sale) => total(sale, "sold")),
  { label: "Progress", kind: "wide", cell: progress },
];

/** @param {URLSearchParams} query @param {() => void} onChange */
function filterFields(query, onChange) {
  const search = textInput({ type: "search", maxlength: 255, value: query.get("q"), placeholder: "Name" });
  const states = STATES.map((state) => /** @type {[string, string]} */ ([state, words(state)]));
  const state = select([["", "Any"], ...states], query.get("state") ?? "");
  const day = h("input", { type: "date", min: "1970-01-01", max: "9998-12-31", value: query.get("day") });
  const chosenDay = () => (day.validity.valid ? day.value : "");

  /** @param {string} value */
  function goTo(value) {
    day.value = value;
    onChange();
  }
  /** @param {number} days */
  const step = (days) => goTo(dayOf(midnight(chosenDay() || dayOf(now()), days)));
  const steps = [
    button("‹", () => step(-1), { name: "Previous day", repeats: true }),
    button("Today", () => goTo(dayOf(now()))),
    button("›", () => step(1), { name: "Next day", repeats: true }),
    button("All days", () => goTo("")),
  ];
  search.oninput = state.onchange = day.onchange = onChange;
  const fields = [
    field("Search", search),
    field("State", state),
    field("Day", day),
    h("div", { class: "actions" }, steps),
  ];
  return {
    element: h("div", { class: "filters", role: "search" }, fields),
    asked: () => ({ q: typed(search), state: state.value, day: chosenDay() }),
  };
}

/** @param {Page} page */
export function salesPage({ root, query, signal }) {
  let timer = 0;
  const { element: filters, asked } = filterFields(query, () => {
    // So that Back returns to this list.
    history.replaceState(null, "", href("sales", "", asked()));
    clearTimeout(timer);
    timer = setTimeout(list.restart, 200);
  });

  /** Each state is read by itself, so that no number of old sales hides one that is running. */
  function queries() {
    const { q, state, day } = asked();
    if (day) return [{ q, state, since: midnight(day), until: midnight(day, 1), by_start: true }];
    return (state ? [state] : STATES).map((state) => ({ q, state, by_start: true }));
  }

  /** @param {Sale[]} read */
  function show(read) {
    // A sale may change its state between two reads.
    const sales = [...new Map(read.map((sale) => [sale.sale, sale])).values()];
    const isFirstVisit = !sales.length && !Object.values(asked()).some(Boolean);
    filters.hidden = isFirstVisit;
    if (isFirstVisit) return welcome();
    return sales.length ? table(COLUMNS, sales, (sale) => sale.sale) : empty("No sale matches.");
  }
  const list = pagedList({ path: () => "sales", query: queries, signal, show });

  const actions = [
    linkButton("Shared limits", href("limits")),
    can("steer") && linkButton("New sale", href("new-sale"), "primary"),
  ];
  root.append(heading("Sales", { actions }), h("div", { class: "card" }, filters, list.element));
  keepFresh(signal, 2000, list.refresh);
}
