// Creates a sale, or changes its rules. Only what the person set is sent.

import { get, mayHaveWorked, nullIfMissing, route, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ZONE } from "../lib/format.js";
import { href } from "../lib/links.js";
import { button, field, form, linkButton, numberInput, select, textInput } from "../parts/controls.js";
import { heading, loading } from "../parts/frame.js";
import { errorSlot, toast } from "../parts/notices.js";
import { MODES } from "../parts/sale-figures.js";
import { skuInput } from "../parts/sku-input.js";

/** @type {Partial<Sale>} */
const DEFAULTS = { mode: "instant", limit_per_buyer: 1, hold_seconds: 900 };

/** As a datetime-local input takes it. @param {string | null | undefined} time */
function timeInput(time) {
  const local = time && new Date(Date.parse(time) - new Date(time).getTimezoneOffset() * 60_000);
  return h("input", { type: "datetime-local", step: 1, value: local ? local.toISOString().slice(0, 19) : null });
}

/** An empty input means none. @param {HTMLInputElement | HTMLSelectElement} input */
function valueIn({ type, value }) {
  if (!value) return null;
  if (type === "datetime-local") return new Date(value).toISOString();
  return type === "number" ? Number(value) : value;
}

/** @param {string} legend @param {Content[]} content */
const group = (legend, ...content) => h("fieldset", {}, h("legend", {}, legend), content);

/** @param {Content[]} content */
const row = (...content) => h("div", { class: "row" }, content);

/** @param {Partial<Sale>} sale */
function ruleFields(sale) {
  const inputs = {
    starts_at: timeInput(sale.starts_at),
    ends_at: timeInput(sale.ends_at),
    draws_at: timeInput(sale.draws_at),
    mode: select(Object.entries(MODES), sale.mode),
    limit_per_buyer: numberInput({ value: sale.limit_per_buyer }),
    hold_seconds: numberInput({ value: sale.hold_seconds, required: true }),
    holds_per_buyer: numberInput({ value: sale.holds_per_buyer }),
    max_waiting: numberInput({ value: sale.max_waiting, required: "sale" in sale }),
    max_wait_seconds: numberInput({ value: sale.max_wait_seconds, required: "sale" in sale }),
    proof_of_work: numberInput({ value: sale.proof_of_work }),
  };
  const before = new Map(Object.values(inputs).map((input) => [input, input.value]));

  const draws = field("Draws at", inputs.draws_at, "Everyone who asked by then has the same chance.");
  function followMode() {
    inputs.draws_at.required = inputs.mode.value === "draw";
    draws.hidden = !inputs.draws_at.required;
    if (draws.hidden) inputs.draws_at.value = "";
  }
  inputs.mode.onchange = followMode;
  followMode();

  const elements = [
    group(
      `When (${ZONE})`,
      row(
        field("Opens", inputs.starts_at, "Empty: at once."),
        field("Ends", inputs.ends_at, "Empty: when you end it."),
      ),
    ),
    group(
      "Who gets the units",
      row(field("Mode", inputs.mode), draws),
      row(
        field("Limit per buyer", inputs.limit_per_buyer, "Units over all items. Empty: no limit."),
        field("Seconds to pay", inputs.hold_seconds, "An unpaid hold then goes back on sale."),
      ),
    ),
    h(
      "details",
      {},
      h("summary", {}, "The queue, and bots"),
      row(
        field("Longest line", inputs.max_waiting, "Requests that may wait at once."),
        field("Longest wait, in seconds", inputs.max_wait_seconds, "A request is then turned away."),
      ),
      row(
        field("Holds per buyer", inputs.holds_per_buyer, "Counts those that were never paid, too."),
        field("Proof of work", inputs.proof_of_work, "Tries for a buyer's browser, such as 5000."),
      ),
    ),
  ];
  const changed = () => Object.entries(inputs).filter(([, input]) => input.value !== before.get(input));
  return { elements, value: () => Object.fromEntries(changed().map(([name, input]) => [name, valueIn(input)])) };
}

/** @param {AbortSignal} signal @param {string | null} firstSku */
function itemFields(signal, firstSku) {
  /** @type {Set<{sku: HTMLInputElement, units: HTMLInputElement}>} */
  const lines = new Set();
  const rows = h("div", { class: "lines" });
  const adder = button("Add another item", () => add().sku.focus(), { tone: "quiet" });

  function add() {
    const { input, list } = skuInput(signal);
    const line = { sku: input, units: numberInput({ required: true, min: 0 }) };
    function remove() {
      lines.delete(line);
      element.remove();
      adder.focus();
    }
    const remover = button("Remove", remove, { tone: "quiet" });
    const element = h("div", { class: "line" }, field("SKU", input), field("Units", line.units), remover, list);
    lines.add(line);
    rows.append(element);
    return line;
  }

  add().sku.value = firstSku ?? "";
  return {
    element: group("Items", rows, h("div", {}, adder)),
    value: () => [...lines].map(({ sku, units }) => ({ sku: sku.value.trim(), quantity: units.valueAsNumber })),
  };
}

/** @param {Page} page */
function creation({ query, signal }) {
  const name = textInput({ required: true, maxlength: 255 });
  const [items, rules] = [itemFields(signal, query.get("sku")), ruleFields(DEFAULTS)];
  let maybeMade = "";
  return form({
    fields: [field("Name", name, "Your checkout names the sale by this."), items.element, rules.elements],
    submit: "Create the sale",
    beside: linkButton("Cancel", href("sales")),
    async run() {
      const sale = name.value.trim();
      // The same call would change a sale that exists. A second try may find the first one's.
      if (sale !== maybeMade && (await get(route`sales/${sale}`).catch(nullIfMissing))) {
        throw new Error("A sale has that name already.");
      }
      await send("PUT", route`sales/${sale}`, { items: items.value(), ...rules.value() }).catch((error) => {
        if (mayHaveWorked(error)) maybeMade = sale;
        throw error;
      });
      toast("The sale is created.");
      location.hash = href("sales", sale);
    },
  });
}

/** @param {Page} page */
async function change({ name, signal }) {
  const rules = ruleFields(await get(route`sales/${name}`, {}, signal));
  return form({
    fields: rules.elements,
    submit: "Save",
    beside: linkButton("Cancel", href("sales", name)),
    async run() {
      await send("PUT", route`sales/${name}`, rules.value());
      toast("The sale is changed.");
      location.hash = href("sales", name);
    },
  });
}

/** @param {Page} page */
export function saleFormPage(page) {
  const [sheet, error] = [h("div", { class: "card sheet" }, page.name ? loading() : creation(page)), errorSlot()];
  page.root.classList.add("narrow");
  page.root.append(heading(page.name ? `Edit ${page.name}` : "New sale", { back: "sales" }), error.element, sheet);
  if (!page.name) return;
  change(page).then(
    (element) => sheet.replaceChildren(element),
    (failure) => {
      sheet.remove();
      error.report(failure);
    },
  );
}
