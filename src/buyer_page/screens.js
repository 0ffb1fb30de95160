// What the page says and offers, worked out from what it knows and the time.

import { msUntil } from "./clock.js";
import { countdown, duration, endingWords, number, refusalWords } from "./words.js";

const HURRY_MS = 20_000;
const WORKING = { proving: "Checking your browser…", sending: "Sending…", paying: "Paying…", leaving: "One moment…" };

/**
 * @typedef {import("./earmark.js").Sale} Sale
 * @typedef {import("./earmark.js").Reservation} Reservation
 *
 * @typedef {object} State
 * @property {import("./shop.js").Pass} [pass]
 * @property {Sale} [sale]
 * @property {string} [sku] the chosen item
 * @property {Reservation} [reservation]
 * @property {keyof typeof WORKING} [working]
 * @property {import("./http.js").Problem} [refusal] of the buyer's last action
 * @property {number} [retryAtMs] by `performance.now()`, as that refusal asked
 * @property {import("./http.js").Problem} [delay] why the request in hand is held up
 * @property {import("./http.js").Problem} [trouble] why the page is not getting news
 *
 * @typedef {"reserve" | "waitlist" | "pay" | "leave" | "release" | "reload"} Action
 * @typedef {{action: Action, label: string, isDisabled?: boolean}} Button
 *
 * @typedef {object} Screen
 * @property {string} heading
 * @property {string} text
 * @property {"good" | "urgent"} [tone]
 * @property {{label: string, value: string}} [figure]
 * @property {string} [announcement] the figure, for screen readers, where it is worth hearing now and then
 * @property {string} [notice]
 * @property {Button} [primary]
 * @property {Button} [secondary]
 */

/** @param {Sale} sale */
export const awaitsDraw = (sale) => sale.mode === "draw" && !sale.draw?.drawn_at;

/** The clock knows of an opening or an end before the next read of the sale does. @param {Sale} sale */
export function phaseOf({ state, starts_at, ends_at }) {
  if (msUntil(ends_at) <= 0) return "ended";
  return state === "scheduled" && msUntil(starts_at) <= 0 ? "open" : state;
}

/** @param {string} label @param {string | null} time */
const timer = (label, time) => ({ label, value: countdown(msUntil(time)) });

/** @param {Sale} sale @param {string} [sku] @returns {Screen} */
function offer(sale, sku) {
  const phase = phaseOf(sale);
  const item = sale.items.find((item) => item.sku === sku);
  const takesEntries = awaitsDraw(sale) && msUntil(sale.draws_at) > 0;
  const label = takesEntries ? "Enter the draw" : sale.mode === "instant" ? "Reserve" : "Join the line";
  /** @type {Button} */
  const primary = { action: "reserve", label, isDisabled: phase !== "open" };
  const toPay = `${duration(sale.hold_seconds)} to pay`;
  const noHurry = "Every entry has the same chance, so there is no need to hurry.";

  if (phase === "ended") return { heading: "This sale has ended", text: "Thank you for coming." };
  if (phase === "paused") return { heading: "The sale is paused", text: "This page will update by itself.", primary };
  if (phase === "scheduled") {
    const text = takesEntries ? noHurry : "Stay on this page. There is no need to reload.";
    return { heading: "Opening soon", text, figure: timer("Opens in", sale.starts_at), primary };
  }
  if (!item?.available && !item?.held) return { heading: "Sold out", text: "They have all found a buyer." };
  if (takesEntries) {
    return { heading: "The draw is open", text: noHurry, figure: timer("Entries close in", sale.draws_at), primary };
  }
  const lineLength = { label: "Waiting now", value: number(item.waiting) };
  if (sale.mode !== "instant") {
    const order = sale.mode === "draw" ? "You can line up behind it." : "First come, first served.";
    const heading = sale.mode === "draw" ? "The draw has closed" : "The line is open";
    return { heading, text: `${order} At your turn, you have ${toPay}.`, figure: lineLength, primary };
  }
  if (!item.available) {
    const text = "Any that are not paid for come back, and go to the waitlist in order.";
    return {
      heading: "All are in other carts",
      text,
      figure: lineLength,
      primary: { action: "waitlist", label: "Join the waitlist" },
    };
  }
  const figure = { label: "Still available", value: number(item.available) };
  return { heading: "On sale now", text: `Reserve one, and you have ${toPay}.`, figure, primary };
}

/** @param {Sale} sale @param {Reservation} reservation @returns {Screen} */
function waiting(sale, { position = 1, created_at }) {
  /** @type {Button} */
  const secondary = { action: "leave", label: "Leave the line" };
  // Until the draw, a position is only the order of entry, and means nothing.
  if (awaitsDraw(sale) && msUntil(sale.draws_at) > 0) {
    return {
      heading: "You have entered the draw",
      text: `Be here when it is drawn: winners have ${duration(sale.hold_seconds)} to pay.`,
      figure: timer("The draw is in", sale.draws_at),
      secondary: { action: "leave", label: "Withdraw my entry" },
    };
  }
  if (awaitsDraw(sale)) return { heading: "Drawing…", text: "Your result will show here in a moment.", secondary };

  const wasDrawn = Date.parse(created_at) < Date.parse(sale.draw?.drawn_at ?? "");
  const how = wasDrawn
    ? "The draw is made. What is not paid for passes down the line."
    : "Keep this page open. A reload does not lose your place.";
  return {
    heading: position === 1 ? "You are next" : sale.mode === "instant" ? "You are on the waitlist" : "You are in line",
    text: phaseOf(sale) === "paused" ? "The sale is paused, and you keep your place." : how,
    figure: { label: "Your place", value: number(position) },
    announcement: `Your place in line is ${number(position)}.`,
    secondary,
  };
}

/** @param {Reservation} reservation @returns {Screen} */
function holding({ expires_at }) {
  const isUrgent = msUntil(expires_at) < HURRY_MS;
  return {
    heading: "One is held for you",
    text: isUrgent ? "Your time is nearly up." : "Pay before the time runs out, and it is yours.",
    tone: isUrgent ? "urgent" : "good",
    figure: timer("Time to pay", expires_at),
    announcement: `You have ${duration(Math.max(Math.ceil(msUntil(expires_at) / 1000), 0))} to pay.`,
    primary: { action: "pay", label: "Pay now" },
    secondary: { action: "release", label: "Let it go" },
  };
}

/** @param {State} state @returns {Screen} */
function situation({ sale, sku, reservation, working, refusal }) {
  if (!sale) {
    if (!refusal) return { heading: "One moment…", text: "" };
    return { heading: "The sale cannot be shown", text: "", primary: { action: "reload", label: "Try again" } };
  }
  if (!reservation) return offer(sale, sku);
  const { state, expires_at } = reservation;
  if (state === "queued") return waiting(sale, reservation);
  if (state === "held" && (msUntil(expires_at) > 0 || working === "paying")) return holding(reservation);
  if (state === "confirmed") return { heading: "It is yours", text: "Your order is paid. Thank you.", tone: "good" };
  return { ...offer(sale, sku), notice: working ? undefined : endingWords(reservation) };
}

/** @param {State} state @returns {Screen} */
export function screenOf(state) {
  const { working, delay, refusal, trouble, retryAtMs = 0 } = state;
  const screen = situation(state);
  const problem = delay ?? refusal ?? trouble;
  if (problem) screen.notice = refusalWords(problem);

  const waitMs = retryAtMs - performance.now();
  for (const button of [screen.primary, screen.secondary]) {
    if (button && (working || waitMs > 0)) button.isDisabled = true;
  }
  const pressed = working === "leaving" ? screen.secondary : screen.primary;
  if (pressed && working) pressed.label = WORKING[working];
  else if (pressed && waitMs > 0) pressed.label = `Try again in ${countdown(waitMs)}`;
  return screen;
}
