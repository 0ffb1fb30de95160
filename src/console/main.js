// Signs in, then shows the page that the address names.

import { identify } from "./lib/clock.js";
import { focusHeading, h } from "./lib/dom.js";
import { href, parse } from "./lib/links.js";
import { can, signIn, storedKey } from "./lib/session.js";
import { attentionPage } from "./pages/attention.js";
import { importPage } from "./pages/import.js";
import { itemPage } from "./pages/item.js";
import { itemsPage } from "./pages/items.js";
import { reservationPage } from "./pages/reservation.js";
import { reservationsPage } from "./pages/reservations.js";
import { salePage } from "./pages/sale.js";
import { saleFormPage } from "./pages/sale-form.js";
import { salesPage } from "./pages/sales.js";
import { signInPage } from "./pages/sign-in.js";
import { closeDialogs } from "./parts/dialog.js";
import { empty, heading } from "./parts/frame.js";
import { detailOf } from "./parts/notices.js";
import { shell } from "./parts/shell.js";

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
let visit = new AbortController();

/** @param {string} title @param {string} text @returns {(page: Page) => void} */
function deadEnd(title, text) {
  return ({ root }) => root.append(heading(title), empty(text, h("a", { href: href("sales") }, "Go to the sales")));
}

/** The section of the menu, and its page. @param {string} [page] @param {string} [name] @returns {[string, (page: Page) => void]} */
function pageFor(page, name) {
  const notAllowed = deadEnd("Not allowed", "This key's role does not allow that.");
  switch (page) {
    case "sales":
      return [page, name ? salePage : salesPage];
    case "new-sale":
    case "edit-sale":
      return ["sales", can("steer") ? saleFormPage : notAllowed];
    case "items":
      return [page, name ? itemPage : itemsPage];
    case "import":
      return ["items", can("stock") ? importPage : notAllowed];
    case "reservations":
      return [page, name ? reservationPage : reservationsPage];
    case "attention":
      return [page, attentionPage];
    default:
      return ["", deadEnd("No such page", "The address names nothing in the console.")];
  }
}

/** @param {string} key */
async function enter(key) {
  const me = await identify(key);
  signIn(key, me);
  visit = new AbortController();
  const { element, show } = shell(me, visit.signal);
  app.replaceChildren(element);

  let stay = new AbortController();
  function open() {
    stay.abort();
    stay = new AbortController();
    closeDialogs();
    const address = parse(location.hash);
    const [section, fill] = pageFor(address?.page, address?.name);
    const root = h("div", { class: "page" });
    show(section, root);
    const signal = AbortSignal.any([stay.signal, visit.signal]);
    fill({ root, signal, name: address?.name ?? "", query: address?.query ?? new URLSearchParams() });
    document.title = `${root.querySelector("h1")?.textContent} · Earmark`;
    scrollTo(0, 0);
    focusHeading();
  }
  addEventListener("hashchange", open, { signal: visit.signal });
  open();
}

/** @param {string} [reason] */
function askForKey(reason) {
  visit.abort();
  closeDialogs();
  document.title = "Sign in · Earmark";
  app.replaceChildren(signInPage(enter, reason));
  app.querySelector("input")?.focus();
}

addEventListener("signed-out", (event) => askForKey(/** @type {CustomEvent} */ (event).detail));
const key = storedKey();
if (key) enter(key).catch((error) => askForKey(detailOf(error)));
else askForKey();
