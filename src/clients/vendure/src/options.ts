import type { Order, RequestContext } from "@vendure/core";

export interface EarmarkOptions {
  /** Such as `http://127.0.0.1:8080`. */
  url: string;
  /** An `admin` key, of a shop that no other Vendure store uses. */
  key: string;
  /** For one call to Earmark, with its retries. Default: 5,000. */
  timeoutMs?: number;
  /** Further names that share a sale's limits, such as a keyed hash of the address. `ctx` may have no `req`. */
  identities?: (ctx: RequestContext, order: Order) => string[] | Promise<string[]>;
}

export const OPTIONS = Symbol("EarmarkOptions");
export const LOG = "Earmark";

declare module "@vendure/core/dist/entity/custom-entity-fields" {
  interface CustomOrderFields {
    earmarkCode?: string | null;
    earmarkProblem?: string | null;
  }
}
