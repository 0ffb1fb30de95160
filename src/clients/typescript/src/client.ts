import { RefusedError } from "./errors.js";
import { type FollowOptions, follow, type Handler } from "./follow.js";
import { type AnyInput, prepare } from "./request.js";
import { send } from "./send.js";
import type { Answer, Arguments, Entry, Limits, Listing, Operation, Output, Reservation } from "./types.js";

export interface Settings {
  /** Such as `http://127.0.0.1:8080`, without `/v1`. */
  url: string;
  /** An API key or a buyer token. A function is asked before each attempt, so it can renew a token. */
  key?: string | (() => string | Promise<string>) | undefined;
  /** For a call with all of its retries, besides a long poll's `wait`. Default: 30,000. */
  timeoutMs?: number | undefined;
  fetch?: typeof fetch | undefined;
}

const MOST_TIMEOUT_MS = 86_400_000;
const QUEUE_WAIT_SECONDS = 30;

export class Earmark {
  // Private to the runtime too, so that logging a client shows no key.
  readonly #settings: Settings;
  readonly #base: string;

  constructor(settings: Settings) {
    if (!/^https?:\/\/[^/@?#\s]+(\/[^?#]*)?$/i.test(settings.url)) {
      throw new TypeError("url must begin with http:// or https://, and have no user, password or query");
    }
    this.#settings = { ...settings };
    this.#base = new URL(settings.url).href.replace(/\/+$/, "");
  }

  /** Calls an operation. It throws `RefusedError` or `UnknownOutcomeError`. */
  async call<O extends Operation>(operation: O, ...input: Arguments<O>): Promise<Output<O>> {
    return dataOf(await this.tryCall(operation, ...input));
  }

  /** As `call`, but a refusal is a value. It still throws `UnknownOutcomeError`. */
  tryCall<O extends Operation>(operation: O, ...[input]: Arguments<O>): Promise<Answer<Output<O>>> {
    return this.#send(operation, input as AnyInput | undefined) as Promise<Answer<Output<O>>>;
  }

  /** Every entry of a list. A page is read when the one before it is used up. */
  async *list<O extends Listing>(operation: O, ...[given]: Arguments<O>): AsyncGenerator<Entry<O>, void> {
    const input = (given ?? {}) as AnyInput;
    for (let after = input.query?.after; ; ) {
      const answer = await this.#send(operation, { ...input, query: { ...input.query, after } });
      const page = dataOf(answer) as { data: Entry<O>[]; next: string | null };
      yield* page.data;
      // The feed's `next` is never null: it stops moving.
      if (page.next === null || page.next === after) return;
      after = page.next;
    }
  }

  /** The reservation, once it is no longer queued: read its `state`. Giving up keeps its place in the queue. */
  async waitInQueue(id: string, limits: Limits = {}): Promise<Reservation> {
    const input = { ...limits, path: { id }, query: { wait: QUEUE_WAIT_SECONDS } };
    for (;;) {
      const reservation = await this.call("get_reservation", input);
      if (reservation.state !== "queued") return reservation;
    }
  }

  /**
   * Hands each event of an existing consumer to `handle`, in order and at least once, until the signal stops it.
   * It outlasts outages, and gives an event again until `handle` succeeds. A refusal, such as `events_pruned`, ends it.
   */
  follow(consumer: string, handle: Handler, options: FollowOptions = {}): Promise<void> {
    return follow(this, consumer, handle, options);
  }

  async #send(operation: Operation, input: AnyInput = {}): Promise<Answer<unknown>> {
    const timeoutMs = input.timeoutMs ?? this.#settings.timeoutMs ?? 30_000;
    if (!(timeoutMs >= 1 && timeoutMs <= MOST_TIMEOUT_MS)) {
      throw new TypeError(`timeoutMs must be from 1 to ${MOST_TIMEOUT_MS}`);
    }
    const sender = { fetch: this.#settings.fetch ?? fetch, key: () => this.#key(), timeoutMs, signal: input.signal };
    return send(prepare(this.#base, operation, input), sender);
  }

  async #key(): Promise<string | undefined> {
    const given = this.#settings.key;
    const key = (typeof given === "function" ? await given() : given)?.trim();
    // The error of `Headers` would quote it.
    if (key !== undefined && !/^[!-~]+$/.test(key)) throw new TypeError("key must be ASCII without spaces");
    return key;
  }
}

function dataOf<T>(answer: Answer<T>): T {
  if (!answer.ok) throw new RefusedError(answer.refusal);
  return answer.data;
}
