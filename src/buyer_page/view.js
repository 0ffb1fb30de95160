// Puts a screen on the page. Every name goes in as text, and nothing as markup.

import { choicesOf, isAllSold } from "./choices.js";
import { isLive, isPaid, keptLines, latestEntry } from "./reservations.js";
import { stockWords } from "./words.js";

/** A button that has just changed its meaning waits this long, so that a double click's second half cannot pay. */
const SETTLE_MS = 600;
const ANNOUNCE_EVERY_MS = 30_000;

/** @typedef {import("./screens.js").Action} Action */

/** @param {string} id */
function element(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/** Only on a change, since a live region is read out at every write. @param {string} id */
function write(id, text = "") {
  if (element(id).textContent !== text) element(id).textContent = text;
}

/** @param {string} id @param {unknown} isShown */
function show(id, isShown) {
  // A keyboard user whose control goes away is not sent back to the top.
  if (!isShown && element(id).contains(document.activeElement)) element("heading").focus();
  element(id).hidden = !isShown;
}

/** @param {{onAction: (action: Action) => void, onChoice: (sku: string) => void, onCode: (code: string) => void}} handlers */
export function mount({ onAction, onChoice, onCode }) {
  const [drawPrimary, drawSecondary] = [button("primary", onAction), button("secondary", onAction)];
  const [drawItems, drawCode] = [chooser(onChoice), codeField(onCode)];
  let announced = { heading: "", atMs: 0 };

  /** @param {import("./screens.js").State} state @param {import("./screens.js").Screen} screen */
  return (state, screen) => {
    const { pass, sale, reservation, own = [], refusal } = state;
    const title = pass?.title ?? pass?.sale;
    const tabTitle = title ? `${screen.heading} · ${title}` : screen.heading;
    if (document.title !== tabTitle) document.title = tabTitle;
    write("title", title);
    drawItems(state);
    drawCode(state, screen);

    element("panel").dataset.tone = screen.tone ?? "";
    write("heading", screen.heading);
    write("text", screen.text);
    show("figure", screen.figure);
    write("figure-label", screen.figure?.label);
    write("figure-value", screen.figure?.value);
    write("figure-note", screen.figure?.note);
    write("notice", screen.notice);
    drawPrimary(screen.primary, refusal?.code === "choice_gone");
    drawSecondary(screen.secondary);
    if (announced.heading !== screen.heading || performance.now() - announced.atMs > ANNOUNCE_EVERY_MS) {
      announced = { heading: screen.heading, atMs: performance.now() };
      write("announcement", screen.announcement);
    }

    show("draw", sale?.draw);
    write("draw-hash", sale?.draw?.seed_hash);
    write("draw-seed", sale?.draw?.seed ?? "secret until the draw");
    write("draw-entry", (sale && latestEntry(sale, own)?.id) ?? "you have none");
    write("buyer", pass && `Signed in as ${pass.buyer}`);
    write("reference", reservation ? `Reference ${reservation.id}` : "");
  };
}

/** With `aria-disabled`, unlike `disabled`, it keeps the focus. @param {string} id @param {(action: Action) => void} onAction */
function button(id, onAction) {
  const control = element(id);
  /** @type {Action | undefined} */
  let action;
  let settledAtMs = 0;
  let wasSwapped = false;
  control.addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault();
  });
  control.addEventListener("click", () => {
    if (action && control.getAttribute("aria-disabled") === "false") onAction(action);
  });

  /** @param {import("./screens.js").Button} [wanted] @param {boolean} [isSwapped] it is now for another item */
  return (wanted, isSwapped = false) => {
    if (wanted?.action !== action || (isSwapped && !wasSwapped)) settledAtMs = performance.now() + SETTLE_MS;
    wasSwapped = isSwapped;
    action = wanted?.action;
    show(id, wanted);
    write(id, wanted?.label);
    control.setAttribute("aria-disabled", String(Boolean(wanted?.isDisabled) || performance.now() < settledAtMs));
  };
}

/** @param {(code: string) => void} onCode */
function codeField(onCode) {
  const input = /** @type {HTMLInputElement} */ (element("code"));
  let drawn = "";
  input.addEventListener("input", () => onCode(input.value.trim()));
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.repeat && !event.isComposing) element("primary").click();
  });

  /** @param {import("./screens.js").State} state @param {import("./screens.js").Screen} screen */
  return ({ code = "", working, refusal }, { asksForCode, primary }) => {
    // It stays when a presale ends, or the button would jump at the very opening.
    const stays = !element("code-field").hidden && (primary?.action === "reserve" || primary?.action === "waitlist");
    show("code-field", asksForCode || stays);
    write("code-label", asksForCode ? "Access code" : "No access code is needed now");
    // Only a code that came from elsewhere, such as the link, replaces what is in the field.
    if (code !== drawn && code !== input.value.trim()) input.value = code;
    drawn = code;
    input.readOnly = Boolean(working) || !asksForCode;
    input.ariaInvalid = String(Boolean(asksForCode && refusal?.code.startsWith("code_")));
  };
}

/** @param {(sku: string) => void} onChoice */
function chooser(onChoice) {
  /** @type {Map<string, HTMLInputElement>} */
  const radios = new Map();

  /** @param {import("./screens.js").State} state */
  return ({ pass, sale, sku: chosen, reservation, working }) => {
    const items = sale ? choicesOf(sale) : [];
    /** @param {string} sku */
    const nameOf = (sku) => (pass?.names && Object.hasOwn(pass.names, sku) ? pass.names[sku] : undefined) ?? sku;
    for (const { sku } of items.filter(({ sku }) => !radios.has(sku))) {
      const radio = Object.assign(document.createElement("input"), { type: "radio", name: "item" });
      radio.addEventListener("change", () => onChoice(sku));
      const label = document.createElement("label");
      label.append(radio, Object.assign(document.createElement("span"), { textContent: nameOf(sku) }));
      label.append(Object.assign(document.createElement("small"), { textContent: "sold out" }));
      element("items").append(label);
      radios.set(sku, radio);
    }
    const offered = new Set(items.map(({ sku }) => sku));
    const soldOut = new Set(items.filter(isAllSold).map(({ sku }) => sku));
    for (const [sku, radio] of radios) {
      radio.parentElement?.classList.toggle("sold-out", soldOut.has(sku));
      Object.assign(radio, { checked: sku === chosen, disabled: Boolean(working) });
      if (offered.has(sku)) continue;
      radio.parentElement?.remove();
      radios.delete(sku);
    }
    const canChoose = items.length > 1 && !isLive(reservation);
    // An exchange changes an order's lines, also to what the sale never had.
    const skus = reservation && isLive(reservation) ? keptLines(reservation).map(({ sku }) => sku) : [chosen ?? ""];
    show("items", canChoose);
    write("item", canChoose ? "" : [...new Set(skus)].map(nameOf).join(", "));

    const item = items.find(({ sku }) => sku === chosen);
    show("stock", item && sale?.state !== "ended" && !isPaid(reservation));
    if (!item) return;
    element("stock-free").style.width = `${(100 * (item.available + item.planned)) / (item.quantity || 1)}%`;
    element("stock-held").style.width = `${(100 * item.held) / (item.quantity || 1)}%`;
    write("stock-words", stockWords(item));
  };
}
