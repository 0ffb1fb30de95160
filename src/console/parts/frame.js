// The pieces that pages are laid out with.

import { h } from "../lib/dom.js";
import { number, words } from "../lib/format.js";
import { jsonText } from "../lib/json.js";
import { href } from "../lib/links.js";

const MAX_LISTED = 20;

/** @param {string} title @param {{back?: string, badge?: Content, about?: Content, actions?: Content}} [parts] */
export function heading(title, { back, badge, about, actions } = {}) {
  return h(
    "header",
    { class: "heading" },
    h(
      "div",
      { class: "titles" },
      back && h("a", { class: "back", href: href(back) }, words(back)),
      h("div", { class: "title" }, h("h1", { tabindex: -1, dir: "auto" }, title), badge),
      about && h("p", { class: "muted" }, about),
    ),
    h("div", { class: "actions" }, actions),
  );
}

/** @param {string} title @param {Content} content @param {Content} [aside] */
export function card(title, content, aside) {
  const head = h("header", {}, h("h2", {}, title), aside);
  return h("section", { class: "card", "aria-label": title, "data-key": title }, head, content);
}

/** For a card's header. @param {Content} text */
export const remark = (text) => h("span", { class: "muted" }, text);

/** @param {string} text @param {Content} [action] */
export const empty = (text, action) => h("div", { class: "empty", "data-key": "empty" }, h("p", {}, text), action);

export const loading = () => h("div", { class: "loading", role: "status", "data-key": "loading" }, "Loading…");

/** @type {Record<string, string>} */
const TONES = {
  open: "good",
  confirmed: "good",
  active: "good",
  scheduled: "info",
  presale: "good",
  queued: "info",
  held: "warn",
  paused: "warn",
  low: "warn",
  stopped: "bad",
  short: "bad",
  failing: "bad",
  disabled: "bad",
  revoked: "bad",
  withdrawn: "bad",
  at_risk: "bad",
  unsettled: "warn",
  settled: "good",
  delivered: "good",
  failed: "bad",
};

/** @param {string} state @param {string} [text] */
export const badge = (state, text = words(state)) => h("span", { class: `badge ${TONES[state] ?? ""}` }, text);

/** One that has all come back stays confirmed. @param {Reservation} reservation */
export function reservationBadge({ state, lines }) {
  const isKept = lines.some(({ quantity, refunded, returned }) => refunded + returned < quantity);
  if (state !== "confirmed" || isKept) return badge(state);
  return badge("refunded", lines.some((line) => line.returned) ? "Returned" : undefined);
}

/** @param {string} label @param {string} value @param {{note?: Content, tone?: string | false}} [more] */
export function tile(label, value, { note, tone } = {}) {
  return h(
    "div",
    { class: `tile ${tone || ""}`, "data-key": label },
    h("dt", {}, label),
    h("dd", { class: "value" }, value),
    note && h("dd", { class: "muted" }, note),
  );
}

/** @param {Content[]} content */
export const tiles = (...content) => h("dl", { class: "tiles" }, content);

/** Those without a value are left out. @param {Record<string, Content>} values */
export function facts(values) {
  const known = Object.entries(values).filter(([, value]) => value);
  const rows = known.map(([label, value]) => h("div", { "data-key": label }, h("dt", {}, label), h("dd", {}, value)));
  return h("dl", { class: "facts" }, rows);
}

/** @param {Content} first @param {Content} second */
export const twoLines = (first, second) => [first, second && h("span", { class: "second", dir: "auto" }, second)];

/** In a row, and only the first of many. @param {Content[]} things */
export function listed(things, separator = ", ") {
  const rest = things.length > MAX_LISTED && ` and ${number(things.length - MAX_LISTED)} more`;
  return [things.slice(0, MAX_LISTED).map((thing, index) => [index > 0 && separator, thing]), rest];
}

/** @param {unknown} metadata */
export const metadataCard = (metadata) => metadata !== null && card("Metadata", h("pre", {}, jsonText(metadata, 2)));

/** For a table's cell, which shows its start. @param {unknown} value */
export const shortJson = (value) =>
  value != null && h("code", { class: "second clipped", title: jsonText(value, 2) }, jsonText(value));
