// Calls the public API.

import { parseAnswer } from "./json.js";
import { signOut, storedKey } from "./session.js";

const WRITE_TRIES = 3;
const TIMEOUT_MS = 10_000;
/** These take as long as the shop, or what is sent, is large. */
const LONG_CALLS = /^(audit|imports|adoptions|releases|buyers\/|sales\/[^/]+\/(codes$|report))/;
const LONG_TIMEOUT_MS = 30 * 60_000;

export class Problem extends Error {
  /** @param {{code?: string, detail: string, errors?: {line: number, detail: string}[]}} document */
  constructor({ code, detail, errors = [] }) {
    super(detail);
    this.code = code;
    this.errors = errors;
  }
}

/** @param {unknown} error @param {string[]} codes */
export const hasCode = (error, ...codes) => error instanceof Problem && codes.includes(error.code ?? "");

/** Whether a write that ended so may have been carried out. @param {unknown} error */
export const mayHaveWorked = (error) => hasCode(error, "uncertain");

/** Whether the same request may succeed in a moment. @param {unknown} error */
export const isOutage = (error) => hasCode(error, "busy", "unreachable");

/** For a `catch`, where it is no fault that the thing is not there. @param {unknown} error */
export function nullIfMissing(error) {
  if (hasCode(error, "not_found")) return null;
  throw error;
}

/** A path with names in it, as in route`items/${sku}`. @param {TemplateStringsArray} parts @param {string[]} names */
export function route(parts, ...names) {
  if (names.includes("")) throw new Problem({ detail: "a name is missing" });
  // A browser resolves these two even when they are percent-encoded, which would call another route.
  const dots = names.find((name) => name === "." || name === "..");
  if (dots) throw new Problem({ detail: `a browser cannot put the name "${dots}" in a URL; use SQL for this one` });
  return String.raw(parts, ...names.map(encodeURIComponent));
}

/** @param {Query} query */
export function queryString(query) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values].flat().map((value) => [name, String(value ?? "")]),
  );
  const given = pairs.filter(([, value]) => value);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** `crypto.randomUUID` is missing on plain HTTP. */
export const newIdempotencyKey = () => `console-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;

/**
 * @param {string} path
 * @param {{method?: string, body?: BodyInit, idempotencyKey?: string, signal?: AbortSignal, key?: string}} options
 * @returns {Promise<any>}
 */
export async function request(path, { method, body, idempotencyKey, signal, key = storedKey() ?? "" }) {
  // A header is bytes, and a key may be any text.
  const headers = new Headers({ Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}` });
  if (idempotencyKey) headers.set("Idempotency-Key", idempotencyKey);
  const overdue = AbortSignal.timeout(LONG_CALLS.test(path) ? LONG_TIMEOUT_MS : TIMEOUT_MS);
  signal = signal ? AbortSignal.any([signal, overdue]) : overdue;
  let response;
  let answer;
  try {
    response = await fetch(`v1/${path}`, { method, body, headers, signal, cache: "no-store" });
    answer = parseAnswer(await response.text());
  } catch {
    const detail = response ? `the answer could not be read (status ${response.status})` : "Earmark cannot be reached";
    throw new Problem({ code: "unreachable", detail });
  }
  if (response.ok) return answer;
  if (response.status === 401 && key === storedKey()) signOut(answer.detail);
  throw new Problem({ detail: `the server answered ${response.status}`, ...answer });
}

/** @param {string} path @param {Query} [query] @param {AbortSignal} [signal] */
export const get = (path, query = {}, signal) => request(path + queryString(query), { signal });

/**
 * A list, a page at a time.
 * @param {string} path @param {Query} query @param {AbortSignal} [signal] @returns {AsyncGenerator<any[]>}
 */
export async function* pagesOf(path, query, signal) {
  let after = null;
  do {
    /** @type {List<unknown>} */
    const { data, next } = await get(path, { ...query, after, limit: 1000 }, signal);
    yield data;
    after = next;
  } while (after);
}

/**
 * Every page of a list.
 * @param {string} path @param {Query} [query] @param {AbortSignal} [signal] @param {(rows: number) => void} [onProgress]
 * @returns {Promise<any[]>}
 */
export async function getAll(path, query = {}, signal, onProgress) {
  const rows = [];
  for await (const page of pagesOf(path, query, signal)) {
    rows.push(...page);
    onProgress?.(rows.length);
  }
  return rows;
}

/**
 * Every write is safe to repeat, so one whose fate is unknown is sent again as it was.
 * @param {"POST" | "PUT" | "PATCH" | "DELETE"} method @param {string} path @param {object} [content] @param {string} [idempotencyKey]
 */
export async function send(method, path, content = {}, idempotencyKey) {
  const body = method === "DELETE" ? undefined : content instanceof Blob ? content : JSON.stringify(content);
  for (let tries = 1; ; tries++) {
    try {
      return await request(path, { method, body, idempotencyKey });
    } catch (error) {
      if (idempotencyKey && hasCode(error, "idempotency_conflict")) {
        throw new Problem({ detail: "Your earlier try went through, with what you had entered then." });
      }
      if (!isOutage(error)) throw error;
      if (tries === WRITE_TRIES) {
        const detail = "Earmark is busy or out of reach, so this may or may not have gone through.";
        throw new Problem({ code: "uncertain", detail: `${detail} Send it again as it is: it will not count twice.` });
      }
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }
}
