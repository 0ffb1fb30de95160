// Hands a consumer's events to a handler, and moves the consumer only past those that were handled.

import type { Earmark } from "./client.js";
import { RefusedError } from "./errors.js";
import { backoffMs, sleep } from "./time.js";
import type { EarmarkEvent } from "./types.js";

export type Handler = (event: EarmarkEvent) => unknown;

export interface FollowOptions {
  /** Types or groups, such as `reservation.*`. Default: all. */
  types?: string[] | undefined;
  /** Stops it, once the event in hand is handled and acknowledged. */
  signal?: AbortSignal | undefined;
  /** Hears of each failure of the handler or the connection, before the next try. Throw to stop. Default: logs it. */
  onError?: ((error: unknown, event: EarmarkEvent | undefined) => unknown) | undefined;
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
    let inHand: EarmarkEvent | undefined;
    try {
      const page = await earmark.call("read_consumer", { path, query: { type: types, wait: WAIT_SECONDS }, signal });
      let through: string | undefined;
      try {
        for (const event of page.data) {
          if (signal?.aborted) return;
          inHand = event;
          await handle(event);
          [inHand, through, failures] = [undefined, event.sequence, 0];
        }
        // It also passes the events that the filter left out, which retention would otherwise keep.
        [through, failures] = [page.next, 0];
      } finally {
        if (through !== undefined) await acknowledge(earmark, name, through);
      }
    } catch (error) {
      if (signal?.aborted && error === signal.reason) return;
      if (!inHand && isFinal(error)) throw error;
      await onError(error, inHand);
      await sleep(backoffMs(failures++, MOST_BACKOFF_MS), signal);
    }
  }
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
