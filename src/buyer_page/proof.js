// The proof of work: ALTCHA's protocol v2, with PBKDF2. WebCrypto works off the page's thread, so nothing freezes.

import { now } from "./clock.js";
import { readChallenge } from "./earmark.js";
import { isRefusal, Refusal } from "./http.js";

const TRIES_AT_ONCE = 32;
/** A proof must last for its trip to the server. */
const SPARE_MS = 5000;

/**
 * @typedef {object} Challenge
 * @property {{nonce: string, salt: string, cost: number, keyLength: number, keyPrefix: string, expiresAt: number}} parameters
 *
 * @typedef {{text?: string, expiresAtMs: number}} Proof
 */

/** @param {string} hex */
const fromHex = (hex) => Uint8Array.from(hex.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));

/** @param {Uint8Array} bytes */
export const toHex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

/** @param {Challenge} challenge */
async function solve({ parameters: { nonce, salt, cost, keyLength, keyPrefix, expiresAt } }) {
  const algorithm = { name: "PBKDF2", hash: "SHA-256", salt: fromHex(salt), iterations: cost };
  /** @param {number} counter */
  const solutionAt = async (counter) => {
    const password = fromHex(nonce + counter.toString(16).padStart(8, "0"));
    const key = await crypto.subtle.importKey("raw", password, "PBKDF2", false, ["deriveBits"]);
    const bits = await crypto.subtle.deriveBits(algorithm, key, keyLength * 8);
    return { counter, derivedKey: toHex(new Uint8Array(bits)) };
  };
  for (let first = 0; now() < expiresAt * 1000; first += TRIES_AT_ONCE) {
    const tries = await Promise.all(Array.from({ length: TRIES_AT_ONCE }, (_, n) => solutionAt(first + n)));
    const solution = tries.find(({ derivedKey }) => derivedKey.startsWith(keyPrefix));
    if (solution) return solution;
  }
  throw new Refusal({ code: "proof_expired" });
}

/** @returns {Promise<Proof>} */
async function prove() {
  // Browsers have it only over HTTPS and on localhost.
  if (!crypto.subtle) throw new Refusal({ code: "no_web_crypto" });
  try {
    const challenge = await readChallenge();
    const text = btoa(JSON.stringify({ challenge, solution: await solve(challenge) }));
    return { text, expiresAtMs: challenge.parameters.expiresAt * 1000 };
  } catch (error) {
    if (isRefusal(error, "proof_not_required")) return { expiresAtMs: 0 };
    throw error;
  }
}

/** @type {Promise<Proof | undefined> | undefined} */
let prepared;

/** Starts on a proof ahead of the click. Where that fails, `currentProof` tries again, and says why. */
export function prepareProof() {
  prepared ??= prove().catch(() => undefined);
}

export async function currentProof() {
  const early = await prepared;
  const proof = early && early.expiresAtMs > now() + SPARE_MS ? early : await prove();
  prepared = Promise.resolve(proof);
  return proof.text;
}

/** A proof is good for one reservation. */
export function discardProof() {
  prepared = undefined;
}
