// Which sale a SKU is bought in, and how many are free there. Whether a buyer may have them is for Earmark to say.

import type { Item, Sale } from "@earmark/client";
import { Injectable } from "@nestjs/common";
import DataLoader from "dataloader";
import { Api } from "./api.js";

export interface Offer {
  /** Null for ordinary stock. */
  sale: string | null;
  /** In a queue or a draw. */
  waits: boolean;
  available: number;
}

type Listing = Sale["items"][number] & { terms: Sale };
type Listings = Map<string, Listing[]>;

const DISPLAY_MS = 1000;
const CLOCK_SKEW_MS = 300_000;

function offerOf(item: Item | undefined, listings: Listing[] = [], hasCode = false): Offer {
  const running = listings.filter(({ terms }) => terms.state !== "scheduled");
  const isPresale = ({ terms }: Listing): boolean => Date.parse(terms.presale_at ?? "") <= Date.now();
  // A sold-out sale keeps its SKU, or else ordinary stock would be a way round its limits.
  const listing =
    running.find(({ available, held }) => available + held > 0) ??
    running[0] ??
    (hasCode ? listings.find(isPresale) : undefined) ??
    (item?.available ? undefined : listings[0]);
  const waits = listing !== undefined && listing.terms.mode !== "instant";
  // Held units may yet come to whoever joins a queue.
  const available = listing ? listing.available + (waits ? listing.held : 0) : (item?.available ?? 0);
  return { sale: listing?.terms.sale ?? null, waits, available: item?.stopped ? 0 : available };
}

@Injectable()
export class Offers {
  private lastRead: Promise<unknown> = Promise.resolve();
  private nextRead: Promise<Listings> | undefined;
  private shown: { until: number; loader: DataLoader<string, number> } | undefined;

  constructor(private readonly api: Api) {}

  /** As of now. */
  async find(skus: readonly string[], hasCode = false): Promise<(sku: string) => Offer> {
    const [items, listings] = await Promise.all([this.api.items(skus), this.listings()]);
    return (sku) => offerOf(items.get(sku), listings.get(sku), hasCode);
  }

  /** For the storefront. A page's variants are read together, and each once a second at most. */
  available(sku: string): Promise<number> {
    if (!this.shown || this.shown.until < performance.now()) {
      let listings: Promise<Listings> | undefined;
      const loader = new DataLoader((skus: readonly string[]) =>
        this.api.orDecline(async () => {
          listings ??= this.listings();
          const [items, listed] = await Promise.all([this.api.items(skus), listings]);
          return skus.map((name) => offerOf(items.get(name), listed.get(name)).available);
        }),
      );
      this.shown = { until: performance.now() + DISPLAY_MS, loader };
    }
    return this.shown.loader.load(sku);
  }

  /** Those who come during one read share the next, so nobody misses a sale that has just opened. */
  private listings(): Promise<Listings> {
    this.nextRead ??= this.lastRead.then(() => {
      this.nextRead = undefined;
      const read = this.readListings();
      this.lastRead = read.catch(() => {});
      return read;
    });
    return this.nextRead;
  }

  private async readListings(): Promise<Listings> {
    const listings: Listings = new Map();
    const query = { since: new Date(Date.now() - CLOCK_SKEW_MS).toISOString(), by_start: true };
    for await (const terms of this.api.client.list("list_sales", { query })) {
      if (terms.state === "ended") continue;
      for (const item of terms.items.filter((listed) => !listed.withdrawn && !listed.component_only)) {
        listings.set(item.sku, [...(listings.get(item.sku) ?? []), { ...item, terms }]);
      }
    }
    return listings;
  }
}
