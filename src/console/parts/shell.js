// The bar at the top, and the place for the page.

import { identify } from "../lib/clock.js";
import { concerns } from "../lib/concerns.js";
import { focusHeading, h, patch } from "../lib/dom.js";
import { number, words } from "../lib/format.js";
import { href } from "../lib/links.js";
import { keepFresh } from "../lib/live.js";
import { can, signOut } from "../lib/session.js";
import { button } from "./controls.js";

const SECTIONS = ["sales", "items", "reservations", "payments", "webhooks", "attention"];

export const brand = () => [h("img", { src: "console/icon.svg", alt: "", width: 26, height: 26 }), "Earmark"];

/** @param {Me} me @param {AbortSignal} signal */
export function shell(me, signal) {
  const count = h("span", { class: "count" });
  const sections = SECTIONS.filter((name) => name !== "webhooks" || can("steer"));
  const links = sections.map((name) => h("a", { href: href(name) }, words(name), name === "attention" && count));
  const main = h("main");
  const who = h(
    "div",
    { class: "who" },
    h("span", { title: `Key: ${me.name}` }, h("bdi", {}, me.shop), h("span", { class: "muted" }, ` · ${me.role}`)),
    button("Sign out", () => signOut(), { tone: "quiet" }),
  );
  const home = h("a", { class: "brand", href: href("sales") }, brand());
  const bar = h("header", { class: "bar" }, h("div", {}, home, h("nav", { "aria-label": "Sections" }, links), who));

  /** @param {Event} event */
  function showCount(event) {
    const total = /** @type {CustomEvent<number>} */ (event).detail;
    patch(count, total > 0 && number(total));
  }
  addEventListener("concerns", showCount, { signal });
  // This also sets the clock again, and notices a revoked key on a page that is not live.
  keepFresh(signal, 30_000, () => identify().then(() => concerns(signal)));

  return {
    element: h("div", {}, button("Skip to the page", focusHeading, { tone: "skip" }), bar, main),
    /** @param {string} section @param {HTMLElement} page */
    show(section, page) {
      for (const [index, link] of links.entries()) link.ariaCurrent = sections[index] === section ? "page" : null;
      main.replaceChildren(page);
    },
  };
}
