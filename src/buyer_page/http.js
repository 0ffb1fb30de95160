// Requests, refusals, and when to send again.

const ANSWER_WITHIN_MS = 20_000;
const LONGEST_BACKOFF_MS = 15_000;
/** For answers that are not problem documents, such as a proxy's. */
const CODE_BY_STATUS = new Map([
  [401, "unauthorized"],
  [403, "forbidden"],
  [429, "rate_limited"],
  [502, "busy"],
  [503, "busy"],
  [504, "busy"],
]);

/**
 * @typedef {object} Problem
 * @property {string} code
 * @property {boolean} [line_full]
 * @property {boolean} [buyer_blocked]
 * @property {string} [identity]
 * @property {string} [group]
 * @property {string} [limit]
 * @property {string} [policy] which rate limit it is
 * @property {{sku: string, available: number, held: number}[]} [lines]
 */

/** @param {Problem} problem */
export const isAboutCode = ({ code, policy }) => code.startsWith("code_") || policy === "code";

export class Refusal extends Error {
  /** @param {Problem} problem @param {number} [retryAfterMs] */
  constructor(problem, retryAfterMs = 0) {
    super(problem.code);
    this.problem = problem;
    this.retryAfterMs = retryAfterMs;
  }

  /** The same request is worth sending again, and may have been carried out already. */
  get isPassing() {
    const { problem } = this;
    return ["offline", "busy", "rate_limited"].includes(problem.code) && !problem.line_full && !isAboutCode(problem);
  }
}

/** @param {unknown} error @param {string[]} codes */
export const isRefusal = (error, ...codes) => error instanceof Refusal && codes.includes(error.problem.code);

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @returns {never} */
export function lost() {
  throw new Refusal({ code: "offline" });
}

/** @typedef {{body?: object, token?: string, signal?: AbortSignal}} Options With a body, it is a POST. */

/** One try. All but a success is thrown as a `Refusal`. @param {string} url @param {Options} options */
export async function send(url, { body, token, signal = AbortSignal.timeout(ANSWER_WITHIN_MS) }) {
  const headers = new Headers();
  if (token) headers.set("Authorization", `Bearer ${token}`);
  if (body) headers.set("Content-Type", "application/json");
  const request = { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body), signal };
  const response = await fetch(url, request).catch(lost);
  if (response.ok) return { stream: response.body, json: () => response.json().catch(lost) };

  const problem = await response.json().catch(() => null);
  const code = CODE_BY_STATUS.get(response.status) ?? "internal_error";
  const retryAfterMs = Number(response.headers.get("Retry-After")) * 1000 || 0;
  throw new Refusal(typeof problem?.code === "string" ? problem : { code }, retryAfterMs);
}

/** Ends early when the device says that its network is back. @param {number} ms */
function sleepWhileOffline(ms) {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      removeEventListener("online", wake);
      resolve(undefined);
    };
    const timer = setTimeout(wake, ms);
    addEventListener("online", wake);
  });
}

/**
 * Never shorter than `Retry-After`, and spread out, so that a crowd does not come back all at once.
 * @param {unknown} error @param {number} failures in a row
 */
export function pauseAfter(error, failures, longestBackoffMs = LONGEST_BACKOFF_MS) {
  const asked = error instanceof Refusal ? error.retryAfterMs : 0;
  const backoff = Math.min(250 * 2 ** failures, longestBackoffMs);
  const ms = Math.max(asked, backoff) + Math.random() * backoff;
  return asked ? sleep(ms) : sleepWhileOffline(ms);
}

/**
 * Tries until there is a real answer.
 * @template T
 * @param {() => Promise<T>} request
 * @param {(refusal: Refusal) => void} onDelay
 * @param {number} [longestBackoffMs]
 */
export async function persist(request, onDelay, longestBackoffMs) {
  for (let failures = 1; ; failures++) {
    try {
      return await request();
    } catch (error) {
      if (!(error instanceof Refusal && error.isPassing)) throw error;
      onDelay(error);
      await pauseAfter(error, failures, longestBackoffMs);
    }
  }
}
