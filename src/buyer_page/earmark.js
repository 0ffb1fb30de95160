// The calls that a buyer token can make.

import { msUntil, now } from "./clock.js";
import { isRefusal, lost, send } from "./http.js";
import { fetchPass } from "./shop.js";

const RENEW_BEFORE_MS = 30_000;
/** A stream sends something every 15 seconds. */
const LONGEST_SILENCE_MS = 40_000;

/**
 * @typedef {{sku: string} & Record<"quantity" | "planned" | "available" | "held" | "waiting", number>} Figures
 * @typedef {Figures & {component_only: boolean, withdrawn: boolean}} Item
 * @typedef {{sku: string, components: {sku: string, quantity: number}[]}} Kit
 *
 * @typedef {object} Sale
 * @property {"scheduled" | "open" | "paused" | "ended"} state
 * @property {"instant" | "queue" | "draw"} mode
 * @property {string | null} presale_at
 * @property {string | null} starts_at
 * @property {string | null} ends_at
 * @property {string | null} draws_at
 * @property {{seed_hash: string, seed: string | null, drawn_at: string | null} | null} draw
 * @property {number | null} proof_of_work
 * @property {number} hold_seconds
 * @property {boolean} code_required
 * @property {boolean} wait_for_refunds
 * @property {Item[]} items
 * @property {Kit[]} kit_terms
 *
 * @typedef {object} Reservation
 * @property {string} id
 * @property {"queued" | "held" | "confirmed" | "released" | "expired" | "rejected"} state
 * @property {number} version
 * @property {({sku: string} & Record<"quantity" | "refunded" | "returned", number>)[]} lines
 * @property {string} created_at
 * @property {string | null} expires_at
 * @property {number} [position]
 * @property {number} [estimated_wait_seconds]
 * @property {string} [reason]
 */

/** @type {import("./shop.js").Pass | undefined} */
let pass;
/** @type {Promise<import("./shop.js").Pass> | undefined} */
let renewal;

async function renew() {
  try {
    const renewed = await fetchPass();
    // Someone else has signed in, in another tab.
    if (pass && (renewed.buyer !== pass.buyer || renewed.sale !== pass.sale)) {
      location.reload();
      lost();
    }
    pass = renewed;
    return renewed;
  } finally {
    renewal = undefined;
  }
}

/** @param {string} [refusedToken] */
export async function currentPass(refusedToken) {
  const old = pass?.token === refusedToken ? undefined : pass;
  if (old && msUntil(old.expires_at) > RENEW_BEFORE_MS) return old;
  renewal ??= renew();
  return renewal.catch((error) => {
    // In a drop your backend may be slower than Earmark, and the old token still has some seconds.
    if (old && msUntil(old.expires_at) > 0) return old;
    throw error;
  });
}

/** @param {(sale: string) => string} path @param {import("./http.js").Options} [options] */
async function call(path, options = {}) {
  /** @param {import("./shop.js").Pass} pass */
  const sendWith = ({ earmark_url, sale, token }) =>
    send(`${earmark_url.replace(/\/$/, "")}/v1/${path(encodeURIComponent(sale))}`, { ...options, token });
  const first = await currentPass();
  try {
    return await sendWith(first);
  } catch (error) {
    if (!isRefusal(error, "unauthorized")) throw error;
    return sendWith(await currentPass(first.token));
  }
}

/** @param {(sale: string) => string} path @param {object} [body] */
const json = async (path, body) => (await call(path, { body })).json();

/** @param {string} id */
const pathOf = (id) => `reservations/${encodeURIComponent(id)}`;

/** @type {() => Promise<string>} */
export const readTime = async () => (await json(() => "time")).now;

/** @type {() => Promise<Sale>} */
export const readSale = () => json((sale) => `sales/${sale}`);

/** @type {() => Promise<import("./proof.js").Challenge>} */
export const readChallenge = () => json((sale) => `sales/${sale}/challenge`);

/**
 * A hold is over at its deadline, though its state may lag. Only a read from after the deadline shows that nobody paid.
 * @param {number} askedAtMs @param {Reservation} reservation @returns {Reservation}
 */
function asOf(askedAtMs, reservation) {
  const hasLapsed = reservation.state === "held" && Date.parse(reservation.expires_at ?? "") <= askedAtMs;
  return hasLapsed ? { ...reservation, state: "expired" } : reservation;
}

export async function ownReservations() {
  const askedAtMs = now();
  /** @type {{data: Reservation[]}} */
  const { data } = await json(() => "reservations?limit=1000");
  return data.map((reservation) => asOf(askedAtMs, reservation));
}

/** @type {(id: string) => Promise<Reservation>} */
export const readReservation = async (id) => asOf(now(), await json(() => pathOf(id)));

/** @type {(attempt: import("./attempt.js").Attempt, proof?: string) => Promise<Reservation>} */
export const reserve = ({ id, sku, waitlist, code }, proof) =>
  json(() => "reservations", { id, lines: [{ sku }], waitlist, code, proof });

/** @type {(id: string) => Promise<Reservation>} */
export const release = (id) => json(() => `${pathOf(id)}/release`, {});

/**
 * Reads a reservation's Server-Sent Events until they end. `EventSource` could not send the token.
 * @param {string} id @param {(reservation: Reservation) => void} onNews
 */
export async function follow(id, onNews) {
  const connection = new AbortController();
  const hangUpLater = () => setTimeout(() => connection.abort(), LONGEST_SILENCE_MS);
  let watchdog = hangUpLater();
  try {
    const { stream } = await call(() => `${pathOf(id)}/stream`, { signal: connection.signal });
    const reader = (stream ?? lost()).pipeThrough(new TextDecoderStream()).getReader();
    for (let unfinished = ""; ; ) {
      const { done, value } = await reader.read().catch(lost);
      if (done) return;
      clearTimeout(watchdog);
      watchdog = hangUpLater();
      const lines = (unfinished + value).split("\n");
      unfinished = lines.pop() ?? "";
      for (const line of lines) if (line.startsWith("data:")) onNews(JSON.parse(line.slice("data:".length)));
    }
  } finally {
    clearTimeout(watchdog);
    connection.abort();
  }
}
