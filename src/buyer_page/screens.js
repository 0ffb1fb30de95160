// What the page says and offers, worked out from what it knows and the time.

import { choiceOf, choicesOf, isAllSold, isFree, isWithdrawn } from "./choices.js";
import { msUntil } from "./clock.js";
import { isAboutCode } from "./http.js";
import { noticeOf } from "./notices.js";
import { awaitsDraw, opensAt, phaseOf, takesCode } from "./phase.js";
import { isEntry, isPaid } from "./reservations.js";
import { countdown, duration, number, waitWords } from "./words.js";

const HURRY_MS = 20_000;
const NO_HURRY = "Every entry has the same chance, so there is no need to hurry.";
const NOT_DRAWN = "You were not drawn";
const WORKING = {
  proving: "Checking your browser…",
  sending: "Sending…",
  paying: "Paying…",
  redirecting: "Opening the payment page…",
  leaving: "One moment…",
};

/**
 * @typedef {import("./earmark.js").Sale} Sale
 * @typedef {import("./earmark.js").Reservation} Reservation
 *
 * @typedef {object} State
 * @property {import("./shop.js").Pass} [pass]
 * @property {Sale} [sale]
 * @property {string} [sku] the chosen item
 * @property {string} [code] the access code, as typed
 * @property {Reservation[]} [own] all of the buyer's that the page knows
 * @property {Reservation} [reservation] the one that the page is about
 * @property {Reservation} [ending] one that came to nothing, while that is news
 * @property {keyof typeof WORKING} [working]
 * @property {import("./http.js").Problem} [refusal] of the buyer's last action
 * @property {number} [refusedAtMs] by `performance.now()`
 * @property {number} [retryAtMs] by `performance.now()`, as that refusal asked
 * @property {import("./http.js").Problem} [delay] why the request in hand is held up
 * @property {import("./http.js").Problem} [trouble] why the page is not getting news
 *
 * @typedef {"reserve" | "waitlist" | "pay" | "leave" | "release" | "stay" | "reload"} Action
 * @typedef {{action: Action, label: string, isDisabled?: boolean}} Button
 *
 * @typedef {object} Screen
 * @property {string} heading
 * @property {string} text
 * @property {"good" | "urgent"} [tone]
 * @property {{label: string, value: string, note?: string}} [figure]
 * @property {string} [announcement] the figure, for screen readers, where it is worth hearing now and then
 * @property {string} [notice]
 * @property {boolean} [asksForCode]
 * @property {Button} [primary]
 * @property {Button} [secondary]
 */

/** @param {string} label @param {string | null} time */
const timer = (label, time) => ({ label, value: countdown(msUntil(time)) });

/** @param {Sale} sale */
const takesEntries = (sale) => awaitsDraw(sale) && msUntil(sale.draws_at) > 0;

/** @param {Sale} sale @returns {Button} */
function askButton(sale) {
  const label = takesEntries(sale) ? "Enter the draw" : sale.mode === "instant" ? "Reserve" : "Join the queue";
  return { action: "reserve", label };
}

/** For a buyer whom the sale lets in. @param {Sale} sale @param {string} [sku] @returns {Screen} */
function openOffer(sale, sku) {
  const [item, primary] = [choiceOf(sale, sku), askButton(sale)];
  const others = choicesOf(sale).filter((choice) => choice.sku !== sku);
  const hasOthers = !others.every(isAllSold);
  const advice = others.some(isFree) ? " You can choose another." : "";
  if (!item?.quantity) return { heading: "Not available", text: `The sale has none of these to offer.${advice}` };
  const toPay = `${duration(sale.hold_seconds)} to pay`;
  const queueLength = { label: "Waiting now", value: number(item.waiting) };
  /** @type {Button} */
  const waitlist = sale.mode === "instant" ? { action: "waitlist", label: "Join the waitlist" } : primary;

  if (isAllSold(item)) {
    const heading = hasOthers ? "Your choice is sold out" : "Sold out";
    if (!sale.wait_for_refunds || !item.canWait) {
      return { heading, text: hasOthers ? "You can choose another." : "They have all found a buyer." };
    }
    const text = `If an order is refunded, it goes to those who wait, in order.${advice}`;
    return { heading: `${heading} for now`, text, figure: queueLength, primary: waitlist };
  }
  if (takesEntries(sale)) {
    return { heading: "The draw is open", text: NO_HURRY, figure: timer("Entries close in", sale.draws_at), primary };
  }
  if (sale.mode !== "instant") {
    const order = sale.mode === "draw" ? "You can queue behind it." : "First come, first served.";
    const heading = sale.mode === "draw" ? "The draw has closed" : "The queue is open";
    return { heading, text: `${order} At your turn, you have ${toPay}.`, figure: queueLength, primary };
  }
  if (!isFree(item)) {
    const heading = advice ? "Your choice is in other carts" : "All are in other carts";
    if (!item.canWait) return { heading, text: `Any that are not paid for come back, and will show here.${advice}` };
    const text = `Any that are not paid for come back, and go to the waitlist in order.${advice}`;
    return { heading, text, figure: queueLength, primary: waitlist };
  }
  const value = item.planned ? `Up to ${number(item.available + item.planned)}` : number(item.available);
  const figure = { label: "Still available", value };
  return { heading: "On sale now", text: `Reserve one, and you have ${toPay}.`, figure, primary };
}

/** @param {Sale} sale @param {State} state @returns {Screen} */
function phaseOffer(sale, { sku, code }) {
  const phase = phaseOf(sale);
  const primary = { ...askButton(sale), isDisabled: true };
  if (phase !== "ended" && !sku) return { heading: "Not available", text: "The sale has nothing to offer just now." };
  switch (phase) {
    case "ended":
      return { heading: "This sale has ended", text: "Thank you for coming." };
    case "paused":
      return { heading: "The sale is paused", text: "This page will update by itself.", primary };
    case "scheduled": {
      const text = takesEntries(sale) ? NO_HURRY : "Stay on this page. There is no need to reload.";
      if (!sale.presale_at || sale.code_required) {
        return { heading: "Opening soon", text, figure: timer("Opens in", opensAt(sale)), primary };
      }
      const note = `For everyone in ${countdown(msUntil(sale.starts_at))}`;
      const figure = { ...timer("With a code, it opens in", sale.presale_at), note };
      return { heading: "The presale opens soon", text, figure, primary };
    }
    case "presale": {
      const open = openOffer(sale, sku);
      if (!open.primary) return open;
      const isAtOnce = sale.mode === "instant" && open.primary.action === "reserve";
      return {
        heading: "The presale is open",
        text: isAtOnce ? "With an access code, you can reserve one now." : `It needs an access code. ${open.text}`,
        figure: timer("Opens to everyone in", sale.starts_at),
        primary: { ...open.primary, isDisabled: !code },
      };
    }
    case "open":
      return openOffer(sale, sku);
  }
}

/** @param {Sale} sale @param {State} state @returns {Screen} */
function offer(sale, state) {
  const screen = phaseOffer(sale, state);
  return { ...screen, asksForCode: Boolean(screen.primary) && takesCode(sale) };
}

/** Until the draw, a position is only the order of entry, and means nothing. @param {Sale} sale @returns {Screen} */
function entered(sale) {
  /** @type {Button} */
  const secondary = { action: "leave", label: "Withdraw my entry" };
  if (phaseOf(sale) === "paused") {
    const text = "The sale is paused, and there is no draw until it resumes. Your entry stands.";
    return { heading: "The draw is on hold", text, secondary };
  }
  if (!takesEntries(sale)) return { heading: "Drawing…", text: "Your result will show here in a moment.", secondary };
  return {
    heading: "You have entered the draw",
    text: `Be here when it is drawn: winners have ${duration(sale.hold_seconds)} to pay.`,
    figure: timer("The draw is in", sale.draws_at),
    secondary,
  };
}

/** @param {Sale} sale @param {Reservation} reservation @returns {Screen} */
function waiting(sale, reservation) {
  const { position = 1, lines, estimated_wait_seconds } = reservation;
  const [item, isPaused] = [choiceOf(sale, lines[0]?.sku), phaseOf(sale) === "paused"];
  let heading = sale.mode === "instant" ? "You are on the waitlist" : "You are in the queue";
  if (position === 1) heading = "You are next";
  // While units are free, winners are still being served.
  if (isEntry(sale, reservation) && item && !isFree(item)) heading = NOT_DRAWN;

  let text = "Keep this page open. A reload does not lose your place.";
  if (isPaused) text = "The sale is paused, and you keep your place.";
  else if (item && isAllSold(item) && sale.wait_for_refunds) {
    text = "All are sold. You keep your place, in case an order is refunded.";
  } else if (isEntry(sale, reservation)) {
    text = "The draw is made, and you have a place in the queue. What is not paid for passes down it.";
  }
  // The estimate knows only the pace, which sets the wait only while units are free.
  const isPaced = estimated_wait_seconds !== undefined && !isPaused && Boolean(item?.available);
  const proviso = position > (item?.available ?? 0) ? ", if any are left by then" : "";
  const note = isPaced ? `Your turn comes in ${waitWords(estimated_wait_seconds)}${proviso}.` : "";
  return {
    heading,
    text,
    figure: { label: "Your place", value: number(position), note },
    announcement: `Your place in the queue is ${number(position)}. ${note}`,
    secondary: { action: "leave", label: "Leave the queue" },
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

/** The hold is over or past its deadline, but a late payment counts while the units are there. @type {Screen} */
const PAYING_LATE = {
  heading: "Waiting for your payment",
  text: "It may still go through. Please stay until we know.",
};

/** @param {Reservation} order @returns {Screen} */
function bought({ lines }) {
  const isWhole = lines.every(({ refunded, returned }) => refunded + returned === 0);
  const text = isWhole ? "Your order is paid. Thank you." : "The rest of your order was refunded or returned.";
  return { heading: "It is yours", text, tone: "good" };
}

/** An ending that heads the page for good, where a notice would pass. @param {Sale} sale @param {Reservation} reservation */
function verdictOn(sale, reservation) {
  const { state, reason, lines } = reservation;
  if (state === "confirmed") return `Your order was ${lines.some((line) => line.returned) ? "returned" : "refunded"}`;
  const tookPart = sale.draw?.drawn_at && isEntry(sale, reservation) && !isWithdrawn(sale, lines[0]?.sku);
  if (state !== "rejected" || reason === "blocked" || !tookPart) return undefined;
  // A winner too can be overtaken by the sale's end, or by the longest wait.
  return reason === "sold_out" ? NOT_DRAWN : "Your turn did not come";
}

/** @param {State} known @returns {Screen} */
function situation(known) {
  const { sale, reservation, working, refusal } = known;
  if (!sale) {
    if (!refusal) return { heading: "One moment…", text: "" };
    return { heading: "The sale cannot be shown", text: "", primary: { action: "reload", label: "Try again" } };
  }
  if (!reservation) return offer(sale, known);
  const { state, expires_at } = reservation;
  if (isPaid(reservation)) return bought(reservation);
  if (state === "queued") return awaitsDraw(sale) ? entered(sale) : waiting(sale, reservation);
  if (state === "held" && msUntil(expires_at) > 0) return holding(reservation);
  if (working === "paying" || working === "redirecting") {
    return { ...PAYING_LATE, primary: { action: "pay", label: WORKING[working] } };
  }
  // It may have been paid for elsewhere, or extended, so the clock alone does not end it.
  if (state === "held") return { heading: "Checking your reservation…", text: "We are looking for a payment." };
  const [screen, verdict] = [offer(sale, known), verdictOn(sale, reservation)];
  return verdict ? { ...screen, heading: verdict, text: `${screen.heading}. ${screen.text}` } : screen;
}

/** @param {State} state @returns {Screen} */
export function screenOf(state) {
  const screen = situation(state);
  const { working } = state;
  // What was wrong with a code stops nobody once the sale is open to all.
  const isMoot = state.refusal && isAboutCode(state.refusal) && !screen.asksForCode;
  const { refusal, retryAtMs = 0 } = isMoot ? {} : state;
  screen.notice = noticeOf({ ...state, refusal });

  const waitMs = refusal ? retryAtMs - performance.now() : 0;
  for (const button of [screen.primary, screen.secondary]) {
    if (button && (working || waitMs > 0)) button.isDisabled = true;
  }
  const pressed = working === "leaving" ? screen.secondary : screen.primary;
  if (pressed && working) pressed.label = WORKING[working];
  else if (pressed && waitMs > 0) pressed.label = `Try again in ${countdown(waitMs)}`;
  // The payment page may never load.
  if (working === "redirecting") screen.secondary = { action: "stay", label: "Stay on this page" };
  return screen;
}
