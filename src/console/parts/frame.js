// The pieces that pages are laid out with.

import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { href } from "../lib/links.js";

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

/** @param {string} text @param {Content} [action] */
export const empty = (text, action) => h("div", { class: "empty", "data-key": "empty" }, h("p", {}, text), action);

export const loading = () => h("div", { class: "loading", role: "status", "data-key": "loading" }, "Loading…");

/** @type {Record<string, string>} */
const TONES = {
  open: "good",
  confirmed: "good",
  active: "good",
  scheduled: "info",
  queued: "info",
  held: "warn",
  paused: "warn",
  low: "warn",
  stopped: "bad",
  short: "bad",
  failing: "bad",
  disabled: "bad",
};

/** @param {string} state @param {string} [text] */
export const badge = (state, text = words(state)) => h("span", { class: `badge ${TONES[state] ?? ""}` }, text);

/** One that is refunded in full stays confirmed. @param {Reservation} reservation */
export const reservationBadge = ({ state, lines }) =>
  badge(lines.every(({ quantity, refunded }) => refunded === quantity) ? "refunded" : state);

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
