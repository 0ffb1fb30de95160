// Hands a consumer's events to a handler, and moves the consumer only past those that were handled.

import type { Earmark } from "./client.js";
import { RefusedError } from "./errors.js";
import { backoffMs, sleep } from "./time.js";
import type { EarmarkEvent, Schemas } from "./types.js";

export type Handler = (event: EarmarkEvent) => unknown;

export interface FollowOptions {
  /** Types or groups, such as `reservation.*`. Default: all. */
  types?: string[] | undefined;
  /** Stops it, once the event in hand is handled and acknowledged. */
  signal?: AbortSignal | undefined;
  /** Hears of each failure of the handler or the connection, before the next try. Throw to stop. Default: logs it. */
  onError?: ((error: unknown, event: EarmarkEvent | undefined) => unknown) | undefined;
}

interface Progress {
  through: string | undefined;
  failure?: { error: unknown; event: EarmarkEvent };
}

const WAIT_SECONDS = 30;
const MOST_BACKOFF_MS = 30_000;

export async function follow(earmark: Earmark, name: string, handle: Handler, options: FollowOptions): Promise<void> {
  const {
    signal,
    types,
    onError = (error) => console.error(`Earmark's consumer ${name} will try again:`, error),
  } = options;
  const path = { name };
  let failures = 0;

  while (!signal?.aborted) {
    let failedEvent: EarmarkEvent | undefined;
    try {
      const page = await earmark.call("read_consumer", { path, query: { type: types, wait: WAIT_SECONDS }, signal });
      const { through, failure } = await handlePage(page, handle, signal);
      if (through !== undefined) {
        await acknowledge(earmark, name, through);
        failures = 0;
      }
      failedEvent = failure?.event;
      if (failure) throw failure.error;
    } catch (error) {
      if (signal?.aborted && error === signal.reason) return;
      if (!failedEvent && isFinal(error)) throw error;
      await onError(error, failedEvent);
      await sleep(backoffMs(failures++, MOST_BACKOFF_MS), signal);
    }
  }
}

async function handlePage(page: Schemas["EventPage"], handle: Handler, signal?: AbortSignal): Promise<Progress> {
  let through: string | undefined;
  for (const event of page.data) {
    if (signal?.aborted) return { through };
    try {
      await handle(event);
    } catch (error) {
      return { through, failure: { error, event } };
    }
    through = event.sequence;
  }
  // It also passes the events that the filter left out, which retention would otherwise keep.
  return { through: page.next };
}

async function acknowledge(earmark: Earmark, name: string, through: string): Promise<void> {
  const { refusal } = await earmark.tryCall("acknowledge_events", { path: { name }, body: { through } });
  // After a restore the consumer has gone back with the database, and will read `shop.restored`.
  if (refusal && refusal.code !== "events_lost") throw new RefusedError(refusal);
}

/** Trying again would not help, and to go on past a gap in the feed is the shop's decision. */
function isFinal(error: unknown): boolean {
  return error instanceof TypeError || (error instanceof RefusedError && error.refusal.code !== "rate_limited");
}
