// Holding a cart, in the buyer's own request.

import type { Reservation } from "@earmark/client";
import { Injectable } from "@nestjs/common";
import { Api, Declined, unavailable } from "./api.js";
import { Attempts, buyerOf, codeOf, dropHold, idOf } from "./attempts.js";
import { Offers } from "./offers.js";
import { needsOf, type OpenOrder } from "./orders.js";
import { Tasks } from "./tasks.js";

type Cart = Map<string, number>;

/** A payment begins only with this much of its hold left. Otherwise the hold is extended, once. */
const MARGIN_MS = 120_000;
const EXTENSION_MS = 300_000;

function isCart({ lines }: Reservation, cart: Cart): boolean {
  const held: Cart = new Map();
  for (const { sku, quantity } of lines) held.set(sku, (held.get(sku) ?? 0) + quantity);
  return held.size === cart.size && [...cart].every(([sku, quantity]) => held.get(sku) === quantity);
}

function mayKeep(hold: Reservation, buyer: string, cart: Cart): boolean {
  const isInCart = hold.lines.every(({ sku, quantity }) => cart.get(sku) === quantity);
  return hold.buyer === buyer && (hold.state === "held" || (hold.state === "queued" && isInCart));
}

function queued({ position }: Reservation): Declined {
  return new Declined("queued", `you are number ${position} in the queue. Ask again to see if your turn has come`);
}

@Injectable()
export class Checkout {
  constructor(
    private readonly api: Api,
    private readonly attempts: Attempts,
    private readonly offers: Offers,
    private readonly tasks: Tasks,
  ) {}

  /** Makes sure that the cart, as it is now, is held for its present customer. It throws `Declined`. */
  async hold(open: OpenOrder, isPaying: boolean): Promise<void> {
    const { record, unlinked } = open;
    if (unlinked[0]) throw new Declined("unknown_item", `the stock of "${unlinked[0].sku}" is not in Earmark`);
    const cart: Cart = new Map(needsOf(open).flatMap(({ sku, total }) => (total > 0 ? [[sku, total]] : [])));
    if (cart.size === 0) return dropHold(record);

    await this.api.orDecline(async () => {
      const isEnding = (): boolean => isPaying && Number(record.expiresAt) - Date.now() < MARGIN_MS;
      // Declined payments must not keep units from others for ever.
      if (isEnding() && record.wasExtended) dropHold(record);
      let hold = await this.holdFor(open, cart);
      record.expiresAt = new Date(hold.expires_at ?? 0);
      if (!isEnding()) return;
      const body = { expires_at: new Date(Date.now() + EXTENSION_MS).toISOString() };
      hold = await this.api.client.call("extend", { path: { id: hold.id }, body });
      Object.assign(record, { expiresAt: new Date(hold.expires_at ?? 0), wasExtended: true });
    });
  }

  private async holdFor(open: OpenOrder, cart: Cart): Promise<Reservation> {
    const { record } = open;
    const [attempt] = record.attempts;
    let hold = attempt === undefined ? undefined : await this.api.reservation(idOf(record, attempt));
    if (hold && !mayKeep(hold, buyerOf(open), cart)) hold = undefined;
    if (hold?.state === "queued") throw queued(hold);
    if (hold && isCart(hold, cart)) return hold;

    if (await this.tasks.areOwed(open.ctx, Object.keys(record.variants))) throw unavailable();
    const code = codeOf(open);
    const offer = await this.offers.find([...cart.keys()], code !== undefined);
    const lines = [...cart].map(([sku, quantity]) => ({ sku, quantity, sale: offer(sku).sale }));
    // A request that waits has one line. The others are added once that is held.
    const waiting = lines.filter(({ sku }) => offer(sku).waits);
    const hasWaited = hold?.lines.some((held) => waiting.some(({ sale }) => sale === held.sale));
    if (!hold || (waiting.length > 0 && !hasWaited)) {
      dropHold(record);
      await this.attempts.collectStrays(record);
      hold = await this.attempts.reserve(open, waiting.length > 0 ? waiting.slice(0, 1) : lines);
    }
    if (hold.state === "queued") throw queued(hold);
    // It was made by a request whose answer was lost, and has ended since.
    if (hold.state !== "held") throw unavailable();
    if (isCart(hold, cart)) return hold;

    // What is held stays where it is, even if its sale has ended.
    const sales = new Map(hold.lines.map(({ sku, sale }) => [sku, sale]));
    const amended = lines.map((line) => (sales.has(line.sku) ? { ...line, sale: sales.get(line.sku) } : line));
    return this.api.client.call("amend", { path: { id: hold.id }, body: { lines: amended, code } });
  }
}
