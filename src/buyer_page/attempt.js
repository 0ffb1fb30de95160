// What keeps the button from buying twice. An attempt's id is stored before it is sent, and every
// click, retry, reload and tab sends that id until its reservation is over. Earmark does the rest.

import { now } from "./clock.js";
import * as earmark from "./earmark.js";
import { isRefusal, Refusal } from "./http.js";
import { currentProof, discardProof, toHex } from "./proof.js";
import { isLive } from "./reservations.js";
import { keyOf } from "./tab.js";

const PROOF_REFUSALS = ["proof_required", "proof_invalid", "proof_expired", "proof_used"];
const PROOF_TRIES = 3;
/** A reload takes up an unanswered attempt by itself for this long. */
const RESUME_WITHIN_MS = 5 * 60_000;

/**
 * @typedef {{sku: string, waitlist: boolean, code?: string}} Wish
 *
 * @typedef {object} Progress
 * @property {string} id
 * @property {number} [unansweredSince] while it is set, the request may have been carried out
 * @property {string} [reservation] the id of what it got
 *
 * @typedef {Wish & Progress} Attempt
 */

const newId = () => toHex(crypto.getRandomValues(new Uint8Array(16)));

export class Attempts {
  /** @type {Attempt | undefined} */
  #remembered;
  #key;

  /** @param {import("./shop.js").Pass} pass */
  constructor(pass) {
    this.#key = keyOf(pass);
  }

  // A browser may forbid storage. Then a reload finds the reservation among the buyer's own.
  /** @returns {Attempt | undefined} */
  #load() {
    try {
      return JSON.parse(localStorage.getItem(this.#key) ?? "null") ?? this.#remembered;
    } catch {
      return this.#remembered;
    }
  }

  /** @param {Attempt} attempt */
  #store(attempt) {
    this.#remembered = attempt;
    try {
      localStorage.setItem(this.#key, JSON.stringify(attempt));
    } catch {}
    return attempt;
  }

  /**
   * The wish that a reload has cut short, if any.
   * @param {earmark.Reservation} [found] the buyer's live reservation, which settles the matter
   */
  resume(found) {
    const attempt = this.#load();
    if (!attempt?.unansweredSince) return undefined;
    if (found) this.#store({ ...attempt, unansweredSince: undefined, reservation: found.id });
    return !found && now() - attempt.unansweredSince < RESUME_WITHIN_MS ? attempt : undefined;
  }

  /**
   * One try, which is safe to repeat.
   * @param {Wish} wish @param {boolean} needsProof @param {(step: "proving" | "sending") => void} onStep
   */
  async reserve(wish, needsProof, onStep) {
    let earlier = this.#load();
    if (earlier?.reservation) {
      const found = await earmark.readReservation(earlier.reservation).catch((error) => {
        if (!isRefusal(error, "not_found")) throw error;
      });
      if (found && isLive(found)) return found;
      // Another tab may have begun the next attempt meanwhile.
      const latest = this.#load();
      earlier = latest?.id === earlier.id ? undefined : latest;
    }
    const { sku, waitlist, code } = earlier?.unansweredSince ? earlier : wish;
    const id = earlier?.id ?? newId();
    const attempt = this.#store({ id, sku, waitlist, code, unansweredSince: now() });

    try {
      const reservation = await sendWithProof(attempt, needsProof, onStep);
      this.#store({ id, sku, waitlist, reservation: reservation.id });
      return reservation;
    } catch (error) {
      // Earmark does not remember a refusal, so the id can serve again, unless it has served already.
      if (error instanceof Refusal && !error.isPassing && !isRefusal(error, "internal_error")) {
        this.#store({ id: isRefusal(error, "idempotency_conflict") ? newId() : id, sku, waitlist });
      }
      throw error;
    }
  }
}

/** @param {Attempt} attempt @param {boolean} needsProof @param {(step: "proving" | "sending") => void} onStep */
async function sendWithProof(attempt, needsProof, onStep) {
  for (let tries = 1; ; tries++) {
    const proves = needsProof || tries > 1;
    try {
      if (proves) onStep("proving");
      const proof = proves ? await currentProof() : undefined;
      onStep("sending");
      const reservation = await earmark.reserve(attempt, proof);
      discardProof();
      return reservation;
    } catch (error) {
      if (!isRefusal(error, ...PROOF_REFUSALS) || tries === PROOF_TRIES) throw error;
      discardProof();
    }
  }
}
