// A buyer's page for one sale. This file is the flow; shop.js is the one that you must change.

import { Attempts } from "./attempt.js";
import { choiceOf, chosenSku } from "./choices.js";
import { msUntil, synchronize } from "./clock.js";
import * as earmark from "./earmark.js";
import { isRefusal, pauseAfter, persist, Refusal, sleep } from "./http.js";
import { isOvertaken, withoutOldNews } from "./notices.js";
import { awaitsDraw, opensAt, phaseOf, takesCode } from "./phase.js";
import { prepareProof } from "./proof.js";
import { isLive, isPaid, isPending, mostPressing } from "./reservations.js";
import { screenOf } from "./screens.js";
import { pay } from "./shop.js";
import { Tab } from "./tab.js";
import { mount } from "./view.js";

const TICK_MS = 100;
/** Every open page reads the sale about this often. */
const POLL_MS = 4000;
/** By then a change shows in the sale's figures, which Earmark caches for a moment. */
const SHOWS_WITHIN_MS = 600;
const PROVE_AHEAD_MS = 60_000;
/** A hold may be running out, so a buyer who has one, or waits for one, comes back sooner than the crowd. */
const LONGEST_BACKOFF_MS = { held: 1000, queued: 3000 };
/** Only time on the screen counts. */
const NOTICE_MS = 30_000;

/** @type {import("./screens.js").State} */
const state = { code: codeInLink() };
/** @type {Attempts} */
let attempts;
/** @type {Tab | undefined} */
let tab;
/** The reservation whose stream is being read. @type {string | undefined} */
let followed;
let isStreaming = false;
let pollsSinceOwn = 0;
/** @type {{text?: string, timer?: number}} */
let notice = {};

const draw = mount({
  onAction: (action) => actions[action](),
  onChoice: (sku) => update({ sku, refusal: undefined, ending: undefined }),
  // A new code does not end the wait after too many.
  onCode: (code) => update({ code, refusal: state.refusal?.policy === "code" ? state.refusal : undefined }),
});

/** @type {Record<import("./screens.js").Action, () => void>} */
const actions = {
  reserve: () => reserve(wish(false)),
  waitlist: () => reserve(wish(true)),
  leave: letGo,
  release: letGo,
  pay: payForHold,
  stay: () => {
    window.stop();
    stay();
  },
  reload: () => location.reload(),
};

/** From `#code=…`, which no server logs, or `?code=…`. */
function codeInLink() {
  const [fragment, query] = [location.hash.slice(1), location.search].map((part) => new URLSearchParams(part));
  return (fragment?.get("code") ?? query?.get("code"))?.trim();
}

/** @param {boolean} waitlist @returns {import("./attempt.js").Wish} */
function wish(waitlist) {
  const { sale, sku = "", code } = state;
  return { sku, waitlist, code: sale && takesCode(sale) && code ? code : undefined };
}

/** @param {import("./screens.js").State} changes */
function update(changes = {}) {
  const before = state.sku;
  const { sale, reservation, working } = Object.assign(state, changes);
  const hasLive = isLive(reservation);
  if (sale && !hasLive && !working) keepChoiceOnOffer(sale);
  if (state.sku && state.sku !== before) tab?.saveChoice(state.sku);
  const screen = screenOf(state);
  draw(state, screen);
  if (screen.notice !== notice.text) timeNotice(screen.notice);
  if (!sale) return;
  const opening = state.code ? opensAt(sale) : sale.starts_at;
  const opensSoon = sale.state === "scheduled" && msUntil(opening) < PROVE_AHEAD_MS;
  const mayAsk = (opensSoon || phaseOf(sale) === "open") && !hasLive;
  if (mayAsk && sale.proof_of_work && !working) prepareProof();
}

/** @param {earmark.Sale} sale */
function keepChoiceOnOffer(sale) {
  const sku = chosenSku(sale, state.sku);
  const isTold = state.ending?.reason === "sold_out" && state.ending.lines[0]?.sku === state.sku;
  if (state.sku && sku !== state.sku && !isTold) state.refusal = { code: "choice_gone" };
  state.sku = sku;
}

/** @param {string} [text] */
function timeNotice(text) {
  clearTimeout(notice.timer);
  const fade = () => {
    if (document.hidden) return;
    notice = {};
    // News that lies under a notice of trouble has not been read yet.
    update(state.trouble || state.delay ? {} : withoutOldNews(state));
  };
  notice = { text, timer: text ? setTimeout(fade, NOTICE_MS) : undefined };
}

/** Anything but a refusal is a fault in this page, and belongs in the browser's log. @param {unknown} error */
function problemOf(error) {
  if (error instanceof Refusal) return error.problem;
  reportError(error);
  return { code: "internal_error" };
}

/** @param {unknown} error */
const noteTrouble = (error) => update({ trouble: problemOf(error) });

/** @param {Partial<earmark.Item>} figures */
function noteFigures(figures) {
  Object.assign(state.sale?.items.find(({ sku }) => sku === figures.sku) ?? {}, figures);
}

/** Answers may come in any order, so the higher version wins. @param {earmark.Reservation[]} news */
function learn(...news) {
  const byId = new Map(state.own?.map((reservation) => [reservation.id, reservation]));
  for (const fresh of news) if (fresh.version >= (byId.get(fresh.id)?.version ?? 0)) byId.set(fresh.id, fresh);
  const [before, own] = [state.reservation, [...byId.values()]];
  const reservation = mostPressing(own);
  if (!reservation) return;
  const isSame = before?.id === reservation.id;
  Object.assign(state, { own, reservation });
  if (!isSame || before.state !== reservation.state) noteChange(reservation, isSame);
  else if (before.version !== reservation.version) tab?.tellOthers();
  const hasNewDeadline = !isSame || before.expires_at !== reservation.expires_at;
  if (reservation.state === "held" && hasNewDeadline) setTimeout(catchUp, msUntil(reservation.expires_at) + TICK_MS);
  update({ sku: isPending(reservation) ? reservation.lines[0]?.sku : state.sku });
}

/** The page is about another reservation or state. @param {earmark.Reservation} reservation @param {boolean} wasKnown */
function noteChange(reservation, wasKnown) {
  const hasEnded = !isPending(reservation) && reservation.state !== "confirmed";
  Object.assign(state, { refusal: undefined, ending: hasEnded ? reservation : undefined });
  tab?.tellOthers();
  if (reservation.state === "queued" && followed !== reservation.id) follow(reservation.id);
  // The others in the queue hear the same, and need not all read the sale to learn that nothing is left.
  if (wasKnown && reservation.reason === "sold_out") {
    noteFigures({ sku: reservation.lines[0]?.sku, available: 0, held: 0, waiting: 0 });
  }
  if (reservation.state !== "rejected") setTimeout(catchUp, SHOWS_WITHIN_MS);
}

function longestBackoffMs() {
  if (state.working === "paying" || state.reservation?.state === "held") return LONGEST_BACKOFF_MS.held;
  return state.reservation?.state === "queued" ? LONGEST_BACKOFF_MS.queued : undefined;
}

/** @param {string} id */
async function follow(id) {
  followed = id;
  const isWaiting = () => state.reservation?.id === id && state.reservation.state === "queued";
  for (let failures = 1; isWaiting(); failures++) {
    /** @param {earmark.Reservation} reservation */
    const onNews = (reservation) => {
      failures = 1;
      isStreaming = true;
      learn(reservation);
    };
    const error = await earmark.follow(id, onNews).catch((error) => error);
    isStreaming = false;
    if (isWaiting()) await pauseAfter(error, failures);
  }
  if (followed === id) followed = undefined;
}

/**
 * Does one thing at a time, and sends it again for as long as the answer is "later".
 * @param {import("./screens.js").State["working"]} working @param {() => Promise<void>} request
 */
async function act(working, request) {
  if (state.working) return;
  update({ working, refusal: undefined, ending: undefined });
  try {
    await persist(request, ({ problem }) => update({ delay: problem }), longestBackoffMs());
  } catch (error) {
    await explain(error);
  }
  update({ working: state.working === "redirecting" ? state.working : undefined, delay: undefined });
}

/** A refusal means that the page is behind, so it catches up before it speaks. @param {unknown} error */
async function explain(error) {
  const refusal = problemOf(error);
  const retryAtMs = performance.now() + (error instanceof Refusal ? error.retryAfterMs : 0);
  try {
    if (isRefusal(error, "limit_reached", "idempotency_conflict")) {
      await readOwn();
      if (isLive(state.reservation)) return;
    } else if (isRefusal(error, "sale_not_started")) await synchronize(earmark.readTime);
    // A kit's figures are those of all its components, which the refusal does not have.
    const isKit = state.sale?.kit_terms.some(({ sku }) => sku === state.sku);
    if (!isRefusal(error, "busy") && (isKit || !isRefusal(error, "sold_out"))) await refresh();
  } catch (error) {
    noteTrouble(error);
  }
  const hasPaidAfterAll = state.working === "paying" && isPaid(state.reservation);
  if (hasPaidAfterAll && !isRefusal(error, "duplicate_payment")) return;
  // Most of a crowd hears `sold_out`, which has the figures and spares them all a read.
  for (const { sku, available, held } of refusal.lines ?? []) noteFigures({ sku, available, held, planned: 0 });
  const mayBeOwed = state.working === "paying" && isRefusal(error, "wrong_state", "forbidden", "not_found");
  const shown = mayBeOwed ? { ...refusal, code: "payment_refused" } : refusal;
  update({ refusal: shown, refusedAtMs: performance.now(), retryAtMs });
}

/** @param {import("./attempt.js").Wish} wish */
function reserve(wish) {
  act("sending", async () => {
    learn(await attempts.reserve(wish, Boolean(state.sale?.proof_of_work), (working) => update({ working })));
  });
}

function letGo() {
  const id = state.reservation?.id ?? "";
  act("leaving", async () => learn(await earmark.release(id)));
}

function payForHold() {
  const id = state.reservation?.id ?? "";
  let isCharged = false;
  act("paying", async () => {
    if (isPaid(state.reservation)) return;
    if (!isCharged && (await pay(id))) return update({ working: "redirecting" });
    isCharged = true;
    learn(await earmark.readReservation(id));
  });
}

/** The buyer is not going to the payment page after all, or is back from it. */
function stay() {
  if (state.working === "redirecting") update({ working: undefined });
}

/** The list also has what another tab or device has done, which matters once this page's reservation is over. */
async function readOwn(wantsAll = true) {
  const known = state.reservation;
  pollsSinceOwn = 0;
  if (!wantsAll && known && isPending(known)) {
    const fresh = await earmark.readReservation(known.id);
    // A move in the queue is no new version, so the stream's word stands where it has spoken meanwhile.
    if (fresh.state === "queued" && state.reservation !== known) return;
    if (isLive(fresh)) return learn(fresh);
  }
  learn(...(await earmark.ownReservations()));
}

/** How many reads of the sale there are to one of the buyer's own reservations, which Earmark cannot cache. */
function pollsPerOwn() {
  const { sale, reservation } = state;
  if (!sale || !reservation) return Number.POSITIVE_INFINITY;
  if (reservation.state === "held" || reservation.state === "expired") return 1;
  if (reservation.state !== "queued") return 8;
  if (!isStreaming || (reservation.position === 1 && !awaitsDraw(sale))) return 1;
  // A stream can fall silent unnoticed. The buyer then still gets most of the time to pay.
  return Math.min(Math.floor((sale.hold_seconds * 1000) / 3 / POLL_MS), 4);
}

async function refresh(wantsAll = false) {
  const askedAtMs = performance.now();
  const sale = await earmark.readSale();
  const { reservation, sale: before = sale, sku } = state;
  // A place from before the draw, or before its last winner was served, must not be shown as its result.
  const hasRunOut = choiceOf(before, sku)?.available && !choiceOf(sale, sku)?.available;
  const isBehind = reservation?.state === "queued" && sale.draw?.drawn_at && (awaitsDraw(before) || hasRunOut);
  if (wantsAll || isBehind || pollsSinceOwn + 1 >= pollsPerOwn()) await readOwn(wantsAll);
  else pollsSinceOwn++;
  const isMoot = askedAtMs > (state.refusedAtMs ?? 0) + SHOWS_WITHIN_MS && isOvertaken(state, sale);
  update({ sale, trouble: undefined, refusal: isMoot ? undefined : state.refusal });
}

/** A read out of turn, unless the page has been told to wait. */
function catchUp(wantsAll = false) {
  if (!state.trouble && !state.delay) refresh(wantsAll).catch(noteTrouble);
}

async function keepFresh() {
  for (let failures = 0; ; ) {
    if (!failures) await sleep(POLL_MS * (0.5 + Math.random()));
    // A payment's answer may never come, though the order is paid.
    const isBusy = state.working && (state.working !== "paying" || state.delay);
    // A hidden tab's title still tells of a turn.
    if (isBusy || (document.hidden && !isPending(state.reservation))) {
      failures = 0;
      continue;
    }
    try {
      // News from other tabs may have been missed in the trouble.
      await refresh(Boolean(state.trouble));
      failures = 0;
    } catch (error) {
      noteTrouble(error);
      // It starts near the usual pace, so that trouble does not make a crowd ask more often.
      await pauseAfter(error, ++failures + 3, longestBackoffMs());
    }
  }
}

async function start() {
  const load = async () => {
    const pass = await earmark.currentPass();
    await synchronize(earmark.readTime);
    const [sale, own] = await Promise.all([earmark.readSale(), earmark.ownReservations()]);
    return { pass, sale, own };
  };
  const { pass, sale, own } = await persist(load, ({ problem }) => update({ delay: problem }));
  attempts = new Attempts(pass);
  tab = new Tab(pass, () => readOwn().catch(noteTrouble));
  const latest = mostPressing(own);
  const unanswered = attempts.resume(isLive(latest) ? latest : undefined);
  Object.assign(state, { pass, sale, code: unanswered?.code ?? state.code, delay: undefined });
  state.sku = unanswered?.sku ?? tab.loadChoice() ?? choiceOf(sale, latest?.lines[0]?.sku)?.sku;
  learn(...own);
  if (unanswered) reserve(unanswered);

  update();
  // A phone that has slept may have set its clock meanwhile, and has missed the news.
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) return;
    timeNotice(notice.text);
    if (!state.trouble && !state.delay) synchronize(earmark.readTime).then(() => catchUp(true), noteTrouble);
  });
  keepFresh();
}

addEventListener("hashchange", () => update({ code: codeInLink() ?? state.code }));
addEventListener("pageshow", ({ persisted }) => persisted && stay());
setInterval(update, TICK_MS);
start().catch((error) => update({ delay: undefined, refusal: problemOf(error) }));
