// Creates a sale, or changes it. Only what the person set is sent.

import { get, route, send } from "../lib/api.js";
import { now } from "../lib/clock.js";
import { h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { href } from "../lib/links.js";
import { outlastOutage } from "../lib/live.js";
import { field, form, linkButton, textInput } from "../parts/controls.js";
import { creator } from "../parts/creation.js";
import { agrees } from "../parts/dialog.js";
import { heading, loading } from "../parts/frame.js";
import { errorSlot, toast } from "../parts/notices.js";
import { itemFields } from "../parts/sale-item-fields.js";
import { admissionFields, buyerLimitFields, displayFields, timeFields } from "../parts/sale-rule-fields.js";

/** @type {Partial<Sale>} */
const DEFAULTS = { mode: "instant", limit_per_buyer: 1, hold_seconds: 900 };

/** Too soon for anyone to see the mistake and put it right. */
const AT_ONCE_MS = 10_000;

/** @typedef {{elements: Content, value: () => object}} Section */

/** @param {Section} items @param {Partial<Sale>} sale @param {AbortSignal} signal @returns {Section} */
function allFields(items, sale, signal) {
  const sections = [
    items,
    timeFields(sale),
    admissionFields(sale),
    buyerLimitFields(sale, signal),
    displayFields(sale),
  ];
  return {
    elements: sections.map(({ elements }) => elements),
    value: () => Object.assign({}, ...sections.map(({ value }) => value())),
  };
}

/** @param {Page} page */
function creation({ query, signal }) {
  const name = textInput({ required: true, maxlength: 255 });
  /** @param {string} parameter */
  const named = (parameter) => query.getAll(parameter).map((sku) => ({ sku }));
  const fields = allFields(itemFields(signal, query.has("sku") ? named("sku") : [{}], named("kit")), DEFAULTS, signal);
  const create = creator(name, "A sale has that name already.");
  return form({
    fields: [field("Name", name, "Your checkout names the sale by this."), fields.elements],
    submit: "Create the sale",
    beside: linkButton("Cancel", href("sales")),
    async run() {
      const sale = name.value.trim();
      await create(route`sales/${sale}`, fields.value());
      toast("The sale is created.");
      location.hash = href("sales", sale);
    },
  });
}

/** What to ask before changes that cannot be taken back. @param {Sale} sale @param {Partial<Sale>} changes */
function suddenEffect(sale, { ends_at, draws_at }) {
  /** @param {string | null | undefined} time @returns {time is string} */
  const isDue = (time) => time != null && Date.parse(time) <= now() + AT_ONCE_MS;
  if (isDue(ends_at)) {
    const effect = "Its free units go back to ordinary stock, and anyone who waits is turned away.";
    return {
      title: "End this sale now?",
      text: `It would end on ${moment(ends_at)}, so at once. ${effect}`,
      submit: "Save and end it",
    };
  }
  if (isDue(draws_at) && !sale.draw?.drawn_at) {
    const effect = "Only those who have entered by now take part, and a draw cannot be repeated.";
    return {
      title: "Draw now?",
      text: `It would draw on ${moment(draws_at)}, so at once. ${effect}`,
      submit: "Save and draw",
    };
  }
  return null;
}

/** @param {Page} page */
async function change({ name, signal }) {
  /** @type {Sale} */
  const sale = await get(route`sales/${name}`, {}, signal);
  const fields =
    sale.state === "ended"
      ? displayFields(sale)
      : allFields(itemFields(signal, sale.items, sale.kit_terms), sale, signal);
  return form({
    fields: fields.elements,
    submit: "Save",
    beside: linkButton("Cancel", href("sales", name)),
    async run() {
      const changes = fields.value();
      const question = suddenEffect(sale, changes);
      if (question && !(await agrees(question))) return;
      await send("PUT", route`sales/${name}`, changes);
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
  const load = async () => sheet.replaceChildren(await change(page));
  void outlastOutage(page.signal, load, (failure) => {
    sheet.hidden = failure !== null;
    error.report(failure);
  });
}
