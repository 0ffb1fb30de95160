// A buyer's page for one sale. This file is the flow; shop.js is the one that you must change.

import { Attempts, isLive } from "./attempt.js";
import { msUntil, synchronize } from "./clock.js";
import * as earmark from "./earmark.js";
import { isRefusal, pauseAfter, persist, Refusal, sleep } from "./http.js";
import { prepareProof } from "./proof.js";
import { awaitsDraw, phaseOf, screenOf } from "./screens.js";
import { pay } from "./shop.js";
import { mount } from "./view.js";

const TICK_MS = 100;
/** Every open page reads the sale about this often. */
const POLL_MS = 4000;
/** By then a change shows in the sale's figures, which Earmark caches for a moment. */
const SHOWS_WITHIN_MS = 600;
const PROVE_AHEAD_MS = 60_000;

/** @type {import("./screens.js").State} */
const state = {};
/** @type {Attempts} */
let attempts;
/** The reservation whose stream is being read. @type {string | undefined} */
let followed;
let isStreaming = false;

const draw = mount({ onAction: (action) => actions[action](), onChoice: (sku) => update({ sku, refusal: undefined }) });

/** @type {Record<import("./screens.js").Action, () => void>} */
const actions = {
  reserve: () => reserve({ sku: state.sku ?? "", waitlist: false }),
  waitlist: () => reserve({ sku: state.sku ?? "", waitlist: true }),
  leave: letGo,
  release: letGo,
  pay: () =>
    act("paying", async () => {
      const id = state.reservation?.id ?? "";
      await pay(id);
      learn(await earmark.readReservation(id));
    }),
  reload: () => location.reload(),
};

/** @param {import("./screens.js").State} changes */
function update(changes = {}) {
  const { sale, reservation, working } = Object.assign(state, changes);
  draw(state, screenOf(state));
  const opensSoon = sale && phaseOf(sale) === "scheduled" && msUntil(sale.starts_at) < PROVE_AHEAD_MS;
  const mayAsk = sale && (opensSoon || phaseOf(sale) === "open") && !(reservation && isLive(reservation));
  if (mayAsk && sale.proof_of_work && !working) prepareProof();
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

/** Makes it the reservation that the page is about. @param {earmark.Reservation} reservation */
function adopt(reservation) {
  const known = state.reservation?.id === reservation.id ? state.reservation : undefined;
  if (known && known.version > reservation.version) return;
  const sku = isLive(reservation) ? reservation.lines[0]?.sku : state.sku;
  // The others in line hear the same, and need not all read the sale to learn that nothing is left.
  if (known && reservation.reason === "sold_out")
    noteFigures({ sku: reservation.lines[0]?.sku, available: 0, held: 0, waiting: 0 });
  update({ reservation, sku, refusal: known?.state === reservation.state ? state.refusal : undefined });
  if (reservation.state === "queued" && followed !== reservation.id) follow(reservation.id);
  if (known?.state === reservation.state || reservation.state === "rejected") return;
  setTimeout(catchUp, SHOWS_WITHIN_MS);
  if (reservation.state === "held") setTimeout(catchUp, msUntil(reservation.expires_at) + SHOWS_WITHIN_MS);
}

/** News may arrive after the buyer has moved on to another reservation. @param {earmark.Reservation} reservation */
function learn(reservation) {
  if (reservation.id === state.reservation?.id) adopt(reservation);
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
    if (isWaiting()) await sleep(pauseAfter(error, failures));
  }
}

/**
 * Does one thing at a time, and sends it again for as long as the answer is "later".
 * @param {import("./screens.js").State["working"]} working @param {() => Promise<void>} request
 */
async function act(working, request) {
  if (state.working) return;
  update({ working, refusal: undefined });
  try {
    await persist(request, ({ problem }) => update({ delay: problem }));
  } catch (error) {
    await explain(error);
  }
  update({ working: undefined, delay: undefined });
}

/** A refusal means that the page is behind, so it catches up before it speaks. @param {unknown} error */
async function explain(error) {
  const refusal = problemOf(error);
  const retryAtMs = performance.now() + (error instanceof Refusal ? error.retryAfterMs : 0);
  try {
    if (isRefusal(error, "limit_reached", "idempotency_conflict")) {
      const own = mostPressing(await earmark.ownReservations());
      if (own && isLive(own)) return adopt(own);
    } else if (isRefusal(error, "sale_not_started")) await synchronize(earmark.readTime);
    if (!isRefusal(error, "sold_out", "busy")) await refresh();
  } catch (error) {
    noteTrouble(error);
  }
  // Most of a crowd hears `sold_out`, which has the figures and spares them all a read.
  for (const { sku, available, held } of refusal.lines ?? []) noteFigures({ sku, available, held });
  update({ refusal, retryAtMs });
}

/** @param {import("./attempt.js").Wish} wish */
function reserve(wish) {
  act("sending", async () => {
    adopt(await attempts.reserve(wish, Boolean(state.sale?.proof_of_work), (working) => update({ working })));
  });
}

function letGo() {
  const id = state.reservation?.id ?? "";
  act("leaving", async () => learn(await earmark.release(id)));
}

/** A hold before a place in line, and that before a purchase; else the latest. @param {earmark.Reservation[]} own */
function mostPressing(own) {
  /** @param {earmark.Reservation} reservation */
  const rank = (reservation) => (isLive(reservation) ? ["confirmed", "queued", "held"].indexOf(reservation.state) : -1);
  return own.sort((a, b) => rank(b) - rank(a) || Date.parse(b.created_at) - Date.parse(a.created_at))[0];
}

async function refresh() {
  const sale = await earmark.readSale();
  const { reservation, sale: before = sale } = state;
  // The position from before a draw must not be shown as its result.
  const wasDrawn = awaitsDraw(before) && !awaitsDraw(sale);
  const mayChange = ["queued", "held", "expired"].includes(reservation?.state ?? "");
  if (reservation && mayChange && (wasDrawn || !isStreaming)) learn(await earmark.readReservation(reservation.id));
  const hasMovedOn = before.state !== sale.state && state.refusal?.code.startsWith("sale_");
  update({ sale, trouble: undefined, refusal: hasMovedOn ? undefined : state.refusal });
}

/** A read out of turn, unless the page has been told to wait. */
function catchUp() {
  if (!state.trouble && !state.delay) refresh().catch(noteTrouble);
}

async function keepFresh() {
  let failures = 0;
  while (state.reservation?.state !== "confirmed" || state.trouble) {
    await sleep(POLL_MS * (0.5 + Math.random()));
    if (document.hidden || state.working) continue;
    try {
      await refresh();
      failures = 0;
    } catch (error) {
      noteTrouble(error);
      await sleep(pauseAfter(error, ++failures));
    }
  }
}

async function start() {
  const load = async () => {
    const pass = await earmark.currentPass();
    await synchronize(earmark.readTime);
    const [sale, own] = await Promise.all([earmark.readSale(), earmark.ownReservations()]);
    return { pass, sale, own: mostPressing(own) };
  };
  const { pass, sale, own } = await persist(load, ({ problem }) => update({ delay: problem }));
  attempts = new Attempts(pass);
  const unanswered = attempts.resume(own && isLive(own) ? own : undefined);
  const sku = unanswered?.sku ?? (sale.items.find(({ available }) => available) ?? sale.items[0])?.sku;
  Object.assign(state, { pass, sale, sku, delay: undefined });
  if (own) adopt(own);
  if (unanswered) reserve(unanswered);

  update();
  // A phone that has slept may have set its clock meanwhile, and has missed the news.
  document.addEventListener("visibilitychange", () => {
    if (document.hidden || state.trouble || state.delay) return;
    synchronize(earmark.readTime).then(catchUp, noteTrouble);
  });
  keepFresh();
}

setInterval(update, TICK_MS);
start().catch((error) => update({ delay: undefined, refusal: problemOf(error) }));
