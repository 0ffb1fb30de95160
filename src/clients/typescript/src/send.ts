// Sends a request until Earmark says yes or no, or time runs out.

import { UnknownOutcomeError } from "./errors.js";
import { parseJson } from "./json.js";
import type { Prepared } from "./request.js";
import { backoffMs, sleep } from "./time.js";
import type { Answer, Problem, Refusal } from "./types.js";

export interface Sender {
  fetch: typeof fetch;
  key: () => Promise<string | undefined>;
  timeoutMs: number;
  signal: AbortSignal | undefined;
}

interface Received {
  status: number;
  headers: Headers;
  body: unknown;
}

class Silence extends Error {}

const MOST_BACKOFF_MS = 2000;

export async function send(request: Prepared, sender: Sender): Promise<Answer<unknown>> {
  const { timeoutMs, signal } = sender;
  const deadline = performance.now() + timeoutMs + request.waitMs;
  let mayHaveWritten = false;
  let lastHeard: { reason: string; cause: unknown } | undefined;

  for (let failures = 0; ; failures++) {
    const key = await keyWithin(sender, deadline - performance.now()).catch((cause: unknown) => {
      signal?.throwIfAborted();
      throw mayHaveWritten ? unknownOutcome(request, failures, `there is no key for another: ${cause}`, cause) : cause;
    });
    if (key !== undefined) request.headers.set("Authorization", `Bearer ${key}`);
    signal?.throwIfAborted();
    // Half of the time, so that a connection that hangs leaves room for another.
    const limitMs = Math.min(timeoutMs / 2, deadline - performance.now()) + request.waitMs;
    let cause: unknown;
    const received = await attempt(request, sender, limitMs).catch((error: unknown) => {
      signal?.throwIfAborted();
      cause = error;
      return undefined;
    });

    const answer = received && judge(request, received);
    // These two are said before Earmark looks for an earlier attempt's work.
    const wasTurnedAway = received?.status === 401 || received?.status === 429;
    const isTransient = !received || [408, 429, 502, 503, 504].includes(received.status);
    const pauseMs = retryAfterMs(received) + backoffMs(failures, MOST_BACKOFF_MS);
    const isSilence = cause instanceof Silence;
    if (!isTransient || performance.now() + pauseMs >= deadline) {
      if (answer && !(wasTurnedAway && mayHaveWritten)) return answer;
      // An attempt may time out only for being the last, with a moment left. So the failure before it is told too.
      const earlier = isSilence ? lastHeard : undefined;
      const reason = describe(received, cause) + (earlier ? `; before that, ${earlier.reason}` : "");
      throw unknownOutcome(request, failures + 1, reason, earlier?.cause ?? cause);
    }
    if (!isSilence) lastHeard = { reason: describe(received, cause), cause };
    mayHaveWritten ||= !wasTurnedAway && request.method !== "GET";
    await sleep(pauseMs, signal);
  }
}

async function keyWithin({ key, signal }: Sender, limitMs: number): Promise<string | undefined> {
  signal?.throwIfAborted();
  let giveUp = (): void => {};
  const late = new Promise<never>((_, reject) => {
    giveUp = () => reject(new Error("the key did not come in time"));
  });
  const timer = setTimeout(giveUp, Math.max(limitMs, 0));
  signal?.addEventListener("abort", giveUp);
  try {
    return await Promise.race([key(), late]);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", giveUp);
  }
}

function unknownOutcome(request: Prepared, attempts: number, reason: string, cause: unknown): UnknownOutcomeError {
  const message = `${request.operation} has no known outcome after ${attempts} attempt(s): ${reason}`;
  return new UnknownOutcomeError(message, request.idempotencyKey, { cause });
}

/** Reads the body too, since a connection can be lost in the middle of it. */
async function attempt(request: Prepared, { fetch, signal }: Sender, limitMs: number): Promise<Received> {
  const controller = new AbortController();
  const abort = (): void => controller.abort(signal?.reason);
  const timer = setTimeout(() => controller.abort(new Silence("no answer in time")), Math.max(limitMs, 0));
  signal?.addEventListener("abort", abort);
  let isStream = false;
  try {
    const { method, headers, body } = request;
    // A redirect that is followed can turn a write into a read, whose success would pass for the write's.
    const response = await fetch(request.url, { method, headers, body, redirect: "manual", signal: controller.signal });
    const type = response.headers.get("Content-Type") ?? "";
    isStream = response.ok && type.startsWith("text/event-stream");
    const read = async (): Promise<unknown> =>
      /^application\/(problem\+)?json/.test(type) ? parseJson(await response.text()) : response.blob();
    return { status: response.status, headers: response.headers, body: isStream ? response.body : await read() };
  } finally {
    clearTimeout(timer);
    if (!isStream) signal?.removeEventListener("abort", abort);
  }
}

/** Earmark's yes or no, if that is what it is. A proxy's own page is neither. */
function judge({ mediaTypes }: Prepared, { status, headers, body }: Received): Answer<unknown> | undefined {
  if (status >= 200 && status < 300 && mediaTypes.some((type) => headers.get("Content-Type")?.startsWith(type))) {
    return { ok: true, data: body, replayed: headers.get("Idempotent-Replayed") === "true", status, headers };
  }
  const isRefusal = status >= 400 && status < 500 && problemIn(headers, body);
  return isRefusal ? { ok: false, refusal: body as Refusal, status, headers } : undefined;
}

function problemIn(headers: Headers, body: unknown): Problem | undefined {
  const problem = headers.get("Content-Type")?.startsWith("application/problem+json") ? (body as Problem) : undefined;
  return typeof problem?.code === "string" ? problem : undefined;
}

/** The header has seconds, or from a proxy perhaps a date. */
function retryAfterMs(received: Received | undefined): number {
  const value = received?.headers.get("Retry-After") ?? "0";
  return Math.max(/^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now() || 0, 0);
}

function describe(received: Received | undefined, cause: unknown): string {
  if (!received) return String((cause as Error | undefined)?.cause ?? cause);
  const problem = problemIn(received.headers, received.body);
  if (!problem) return `HTTP ${received.status}, which is not an answer of Earmark's`;
  return `${problem.code}: ${problem.detail} (X-Request-Id ${received.headers.get("X-Request-Id")})`;
}
