// The client, and what its failures mean to someone who is waiting.

import { setTimeout } from "node:timers/promises";
import { Earmark, type Item, RefusedError, type Reservation, UnknownOutcomeError } from "@earmark/client";
import { Inject, Injectable } from "@nestjs/common";
import { Logger } from "@vendure/core";
import { type EarmarkOptions, LOG, OPTIONS } from "./options.js";

/** A "no" for a buyer or for staff. A storefront branches on what stands before the colon. */
export class Declined extends Error {
  constructor(code: string, detail: string) {
    super(`${code}: ${detail}`);
  }
}

export const unavailable = (): Declined =>
  new Declined("unavailable", "stock cannot be checked just now. Please try again in a moment");

/** Whether Earmark judged the request itself, and not the key or the rate. */
export function isVerdict(error: unknown): error is RefusedError {
  if (!(error instanceof RefusedError)) return false;
  const { code, buyer_blocked } = error.refusal;
  return buyer_blocked === true || !["unauthorized", "forbidden", "rate_limited"].includes(code);
}

export const isOutage = (error: unknown): boolean =>
  error instanceof UnknownOutcomeError || (error instanceof RefusedError && !isVerdict(error));

/** Whether it can name an item, in a URL too. */
export const isSku = (sku: string): boolean => /^(?!\.\.?$)(?!\s)\P{Cc}{1,255}(?<!\s)$/u.test(sku);

/** So many of the longest SKUs fit in one URL. */
const SKUS_IN_A_READ = 20;
const FRESH = { "Cache-Control": "no-cache" };

@Injectable()
export class Api {
  readonly client: Earmark;
  readonly stopping = new AbortController();
  private isAway = false;

  constructor(@Inject(OPTIONS) { url, key, timeoutMs = 5000 }: EarmarkOptions) {
    this.client = new Earmark({ url, key, timeoutMs });
  }

  /** For a request. Each that waited for Earmark would keep one of Vendure's few connections to its database. */
  async orDecline<T>(work: () => Promise<T>): Promise<T> {
    if (this.isAway) throw unavailable();
    try {
      return await work();
    } catch (error) {
      if (isVerdict(error)) throw new Declined(error.refusal.code, error.refusal.detail);
      if (!isOutage(error)) throw error;
      void this.awaitReturn(error);
      throw unavailable();
    }
  }

  async items(skus: readonly string[]): Promise<Map<string, Item>> {
    const names = skus.filter(isSku);
    const items = new Map<string, Item>();
    while (names.length > 0) {
      const query = { sku: names.splice(0, SKUS_IN_A_READ) };
      for await (const item of this.client.list("list_items", { query, headers: FRESH })) items.set(item.sku, item);
    }
    return items;
  }

  async reservation(id: string): Promise<Reservation | undefined> {
    const { data, refusal } = await this.client.tryCall("get_reservation", { path: { id } });
    if (refusal && refusal.code !== "not_found") throw new RefusedError(refusal);
    return data;
  }

  /** Throws unless Earmark is there and takes the key. At a wrong URL, `not_found` would pass for its verdict. */
  async probe(): Promise<void> {
    await this.client.call("list_items", { query: { limit: 1 }, headers: FRESH, signal: this.stopping.signal });
  }

  async pause(ms: number, signal = this.stopping.signal): Promise<void> {
    await setTimeout(ms, undefined, { signal }).catch(() => {});
  }

  private async awaitReturn(cause: unknown): Promise<void> {
    if (this.isAway) return;
    this.isAway = true;
    Logger.error(`Checkout is closed until Earmark answers. ${cause}`, LOG);
    while (this.isAway && !this.stopping.signal.aborted) {
      await this.probe().then(
        () => {
          this.isAway = false;
          Logger.info("Checkout is open again", LOG);
        },
        () => this.pause(500),
      );
    }
  }
}
