// Signs in, then shows the page that the address names.

import { isOutage } from "./lib/api.js";
import { identify } from "./lib/clock.js";
import { focusHeading, h, patch } from "./lib/dom.js";
import { href, parse } from "./lib/links.js";
import { outlastOutage } from "./lib/live.js";
import { detailOf } from "./lib/refusals.js";
import { can, signIn, storedKey } from "./lib/session.js";
import { adoptPage } from "./pages/adopt.js";
import { attentionPage } from "./pages/attention.js";
import { buyerPage } from "./pages/buyer.js";
import { codesPage } from "./pages/codes.js";
import { importPage } from "./pages/import.js";
import { itemPage } from "./pages/item.js";
import { itemsPage } from "./pages/items.js";
import { limitsPage } from "./pages/limits.js";
import { locationsPage } from "./pages/locations.js";
import { outagePage } from "./pages/outage.js";
import { paymentPage } from "./pages/payment.js";
import { paymentsPage } from "./pages/payments.js";
import { queuePage } from "./pages/queue.js";
import { reportPage } from "./pages/report.js";
import { reservationPage } from "./pages/reservation.js";
import { reservationsPage } from "./pages/reservations.js";
import { salePage } from "./pages/sale.js";
import { saleFormPage } from "./pages/sale-form.js";
import { salesPage } from "./pages/sales.js";
import { signInPage } from "./pages/sign-in.js";
import { webhookPage } from "./pages/webhook.js";
import { webhooksPage } from "./pages/webhooks.js";
import { closeDialogs } from "./parts/dialog.js";
import { empty, heading } from "./parts/frame.js";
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
    case "codes":
      return ["sales", can("steer") ? codesPage : notAllowed];
    case "report":
      return ["sales", reportPage];
    case "queue":
      return ["sales", queuePage];
    case "limits":
      return ["sales", limitsPage];
    case "items":
      return [page, name ? itemPage : itemsPage];
    case "locations":
      return ["items", locationsPage];
    case "import":
      return ["items", can("stock") ? importPage : notAllowed];
    case "reservations":
      return [page, name ? reservationPage : reservationsPage];
    case "adopt":
      return ["reservations", can("steer") ? adoptPage : notAllowed];
    case "buyers":
      return ["reservations", can("steer") ? buyerPage : notAllowed];
    case "payments":
      return [page, name ? paymentPage : paymentsPage];
    case "webhooks":
      return [page, can("steer") ? (name ? webhookPage : webhooksPage) : notAllowed];
    case "attention":
      return [page, attentionPage];
    default:
      return ["", deadEnd("No such page", "The address names nothing in the console.")];
  }
}

/** @param {string} key @param {Me} me */
function enter(key, me) {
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
  app.replaceChildren(signInPage(async (key) => enter(key, await identify(key)), reason));
  app.querySelector("input")?.focus();
}

/** After a reload. An outage says nothing against the key. @param {string} key */
function reenter(key) {
  const { signal } = visit;
  async function work() {
    const me = await identify(key);
    if (!signal.aborted) enter(key, me);
  }
  return outlastOutage(signal, work, (failure) => {
    if (isOutage(failure)) patch(app, outagePage(failure));
    else if (failure) askForKey(detailOf(failure));
  });
}

addEventListener("signed-out", (event) => askForKey(/** @type {CustomEvent} */ (event).detail));
const key = storedKey();
if (key) void reenter(key);
else askForKey();
