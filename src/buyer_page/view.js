// Puts a screen on the page. Every name goes in as text, and nothing as markup.

import { isLive } from "./attempt.js";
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

/** @param {{onAction: (action: Action) => void, onChoice: (sku: string) => void}} handlers */
export function mount({ onAction, onChoice }) {
  const [drawPrimary, drawSecondary] = [button("primary", onAction), button("secondary", onAction)];
  const drawItems = chooser(onChoice);
  let announced = { heading: "", atMs: 0 };

  /** @param {import("./screens.js").State} state @param {import("./screens.js").Screen} screen */
  return (state, screen) => {
    const { pass, sale, reservation } = state;
    const title = pass?.title ?? pass?.sale;
    const tabTitle = title ? `${screen.heading} · ${title}` : screen.heading;
    if (document.title !== tabTitle) document.title = tabTitle;
    write("title", title);
    drawItems(state);

    element("panel").dataset.tone = screen.tone ?? "";
    write("heading", screen.heading);
    write("text", screen.text);
    show("figure", screen.figure);
    write("figure-label", screen.figure?.label);
    write("figure-value", screen.figure?.value);
    write("notice", screen.notice);
    drawPrimary(screen.primary);
    drawSecondary(screen.secondary);
    if (announced.heading !== screen.heading || performance.now() - announced.atMs > ANNOUNCE_EVERY_MS) {
      announced = { heading: screen.heading, atMs: performance.now() };
      write("announcement", screen.announcement);
    }

    show("draw", sale?.draw);
    write("draw-hash", sale?.draw?.seed_hash);
    write("draw-seed", sale?.draw?.seed ?? "secret until the draw");
    write("buyer", pass && `Signed in as ${pass.buyer}`);
    write("reference", reservation && isLive(reservation) ? `Reference ${reservation.id}` : "");
  };
}

/** With `aria-disabled`, unlike `disabled`, it keeps the focus. @param {string} id @param {(action: Action) => void} onAction */
function button(id, onAction) {
  const control = element(id);
  /** @type {Action | undefined} */
  let action;
  let settledAtMs = 0;
  control.addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault();
  });
  control.addEventListener("click", () => {
    if (action && control.getAttribute("aria-disabled") === "false") onAction(action);
  });

  /** @param {import("./screens.js").Button} [wanted] */
  return (wanted) => {
    if (wanted?.action !== action) settledAtMs = performance.now() + SETTLE_MS;
    action = wanted?.action;
    show(id, wanted);
    write(id, wanted?.label);
    control.setAttribute("aria-disabled", String(Boolean(wanted?.isDisabled) || performance.now() < settledAtMs));
  };
}

/** @param {(sku: string) => void} onChoice */
function chooser(onChoice) {
  /** @type {Map<string, HTMLInputElement>} */
  const radios = new Map();

  /** @param {import("./screens.js").State} state */
  return ({ pass, sale, sku: chosen, reservation, working }) => {
    const items = sale?.items ?? [];
    /** @param {string} sku */
    const nameOf = (sku) => (pass?.names && Object.hasOwn(pass.names, sku) ? pass.names[sku] : undefined) ?? sku;
    for (const { sku } of items.filter(({ sku }) => !radios.has(sku))) {
      const radio = Object.assign(document.createElement("input"), { type: "radio", name: "item" });
      radio.addEventListener("change", () => onChoice(sku));
      const label = document.createElement("label");
      label.append(radio, nameOf(sku));
      element("items").append(label);
      radios.set(sku, radio);
    }
    for (const [sku, radio] of radios) Object.assign(radio, { checked: sku === chosen, disabled: Boolean(working) });
    const canChoose = items.length > 1 && !(reservation && isLive(reservation));
    show("items", canChoose);
    write("item", canChoose || !chosen ? "" : nameOf(chosen));

    const item = items.find(({ sku }) => sku === chosen);
    show("stock", item && sale?.state !== "ended" && reservation?.state !== "confirmed");
    if (!item) return;
    element("stock-free").style.width = `${(100 * item.available) / (item.quantity || 1)}%`;
    element("stock-held").style.width = `${(100 * item.held) / (item.quantity || 1)}%`;
    write("stock-words", stockWords(item));
  };
}
