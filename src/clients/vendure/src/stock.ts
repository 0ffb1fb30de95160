// Stock edits go to Earmark as differences, and Earmark's figures come back to Vendure's stock levels.

import type { Item, Schemas } from "@earmark/client";
import { Injectable } from "@nestjs/common";
import {
  type Cancellation,
  EventBus,
  type ID,
  Logger,
  type OrderLine,
  ProductVariant,
  type RequestContext,
  StockAdjustment,
  StockLevel,
  StockLevelService,
  StockLocationService,
  StockMovementEvent,
  TransactionalConnection,
} from "@vendure/core";
import { In, IsNull, Not } from "typeorm";
import { Api, isVerdict } from "./api.js";
import { Catalogue } from "./catalogue.js";
import type { EarmarkTask } from "./entities.js";
import { FirstSync } from "./first-sync.js";
import { LOG } from "./options.js";
import { BATCH, edit, Tasks } from "./tasks.js";

/** Vendure knows one total. Units go to the first location. Free ones leave first, and at most what is on hand. */
function spread({ sku, locations }: Item, delta: number): Schemas["Adjustment"][] {
  if (delta > 0) return [{ sku, delta, location: locations[0]?.location }];
  const free = locations.map(({ location, available }) => ({ location, units: available }));
  const promised = locations.map(({ location, available, on_hand }) => ({ location, units: on_hand - available }));
  let left = -delta;
  return [...free, ...promised].flatMap(({ location, units }) => {
    const taken = Math.min(left, units);
    left -= taken;
    return taken > 0 ? [{ sku, location, delta: -taken }] : [];
  });
}

@Injectable()
export class Stock {
  private readonly copies = new WeakSet<StockMovementEvent>();
  private readonly cancellations = new WeakMap<RequestContext, Cancellation[]>();

  constructor(
    private readonly api: Api,
    private readonly catalogue: Catalogue,
    private readonly connection: TransactionalConnection,
    private readonly events: EventBus,
    private readonly firstSync: FirstSync,
    private readonly levels: StockLevelService,
    private readonly locations: StockLocationService,
    private readonly tasks: Tasks,
  ) {}

  /** In the transaction of the movements. */
  async note(event: StockMovementEvent): Promise<void> {
    if (event.type === "CANCELLATION") this.cancellations.set(event.ctx, event.stockMovements as Cancellation[]);
    if (event.type !== "ADJUSTMENT" || this.copies.has(event)) return;
    for (const { productVariant, quantity } of event.stockMovements) {
      const [link] = (await this.catalogue.links(event.ctx, [productVariant.id])).values();
      if (link) await this.tasks.add(event.ctx, [edit(link, quantity)]);
    }
  }

  /**
   * On a partly shipped line, Vendure both releases a cancelled unit and adds it to the shelf. Left for the next copy to
   * mend, that would falsify the difference of an edit that came first.
   */
  async mendCancellation(ctx: RequestContext, line: OrderLine, returned: number): Promise<void> {
    const movements = this.cancellations.get(ctx) ?? [];
    const index = movements.findIndex(({ orderLine }) => orderLine.id === line.id);
    const added = movements[index]?.quantity ?? 0;
    this.cancellations.set(
      ctx,
      movements.filter((_, n) => n !== index),
    );
    if (added === returned) return;
    const location = await this.locations.defaultStockLocation(ctx);
    await this.levels.updateStockOnHandForLocation(ctx, line.productVariantId, location.id, returned - added);
  }

  /** Answers whether there were any. Of each SKU it sends only the oldest, which is thus safe to send again. */
  async sendEdits(ctx: RequestContext): Promise<boolean> {
    const edits = await this.tasks.in(ctx).find({ where: { delta: Not(IsNull()) }, order: { id: "ASC" }, take: BATCH });
    if (edits.length === 0) return false;
    const oldest = edits.filter((task) => edits.find(({ sku }) => sku === task.sku) === task);
    for (const task of oldest) await this.send(ctx, task);
    await this.tasks.finish(ctx, oldest);
    return true;
  }

  /** Answers whether it finished any. */
  async copyFigures(ctx: RequestContext): Promise<boolean> {
    const due = await this.tasks.in(ctx).find({
      where: { orderCode: IsNull(), delta: IsNull() },
      order: { id: "ASC" },
      take: BATCH,
    });
    if (due.length === 0) return false;
    const ids = due.flatMap(({ variantId }) => variantId ?? []);
    const links = await this.catalogue.links(ctx, ids);
    const location = await this.locations.defaultStockLocation(ctx);
    // Read in this order, a change in Vendure is either seen as unsent, or is in Earmark's figures, or moves the level.
    const seen = new Map<string, StockLevel>();
    for (const id of links.keys()) seen.set(id, await this.levels.getStockLevel(ctx, id, location.id));
    const unsent = await this.unsent(ctx, ids);
    const items = await this.api.items([...links.values()].map(({ sku }) => sku));

    const again = new Set<string>();
    for (const [id, { sku }] of links) {
      const [level, item] = [seen.get(id), items.get(sku)];
      // An unsent task asks for a copy when it is done.
      if (!level || unsent.has(id)) continue;
      if (!item) await this.firstSync.repeat(ctx, id, sku);
      else if (!(await this.copy(ctx, level, item))) again.add(id);
    }
    const done = due.filter(({ variantId }) => !again.has(String(variantId)));
    await this.tasks.in(ctx).delete({ id: In(done.map(({ id }) => id)) });
    return done.length > 0;
  }

  private async send(
    ctx: RequestContext,
    { variantId, sku, delta, isOpening, idempotencyKey }: EarmarkTask,
  ): Promise<void> {
    if (variantId === null || sku === null || delta === null || idempotencyKey === null) return;
    try {
      const item = isOpening
        ? await this.api.client.call("put_item", { path: { sku } })
        : (await this.api.items([sku])).get(sku);
      if (!item) return await this.firstSync.repeat(ctx, variantId, sku);
      if (isOpening && item.on_hand > 0) {
        if (item.on_hand !== delta)
          Logger.warn(`Earmark's ${item.on_hand} of "${sku}" replace Vendure's ${delta}`, LOG);
        return;
      }
      const body = { adjustments: spread(item, delta), force: true, reason: "edited in Vendure" };
      if (body.adjustments.length > 0) await this.api.client.call("adjust_items", { body, idempotencyKey });
    } catch (error) {
      if (!isVerdict(error)) throw error;
      // An earlier try took effect, and was spread otherwise.
      if (error.refusal.code === "idempotency_conflict") return;
      Logger.error(`Earmark refused to change the stock of "${sku}" by ${delta}. ${error.message}`, LOG);
    }
  }

  private async unsent(ctx: RequestContext, ids: ID[]): Promise<Set<string>> {
    const tasks = await this.tasks.in(ctx).findBy([
      { variantId: In(ids), delta: Not(IsNull()) },
      { variantId: In(ids), orderCode: Not(IsNull()), retryAt: IsNull() },
    ]);
    return new Set(tasks.map(({ variantId }) => String(variantId)));
  }

  /** It waits for no lock, since the loser of a deadlock might be a payment. Answers whether the level is right. */
  private async copy(ctx: RequestContext, seen: StockLevel, { on_hand, committed }: Item): Promise<boolean> {
    if (seen.stockOnHand === on_hand && seen.stockAllocated === committed) return true;
    const levels = this.connection.getRepository(ctx, StockLevel);
    const [level] = await levels.find({
      where: { id: seen.id, stockOnHand: seen.stockOnHand },
      lock: { mode: "for_no_key_update", onLocked: "skip_locked" },
    });
    if (!level) return false;
    await levels.update(level.id, { stockOnHand: on_hand, stockAllocated: committed });

    const movement = new StockAdjustment({
      productVariant: new ProductVariant({ id: level.productVariantId }),
      stockLocation: { id: level.stockLocationId },
      quantity: on_hand - level.stockOnHand,
    });
    if (movement.quantity !== 0) await this.connection.getRepository(ctx, StockAdjustment).save(movement);
    // Search indexes listen for it.
    const event = new StockMovementEvent(ctx, [movement]);
    this.copies.add(event);
    await this.events.publish(event);
    return true;
  }
}
