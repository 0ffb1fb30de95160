// Links each new variant, in one transaction with the tasks that bring over its stock and its unshipped orders.

import { randomUUID } from "node:crypto";
import { Injectable } from "@nestjs/common";
import {
  FulfillmentLine,
  type ID,
  Logger,
  OrderLine,
  type RequestContext,
  StockLevel,
  TransactionalConnection,
} from "@vendure/core";
import { In } from "typeorm";
import { Catalogue, NOT_SHIPPED, skuFault } from "./catalogue.js";
import { EarmarkItem, type EarmarkTask } from "./entities.js";
import { LOG } from "./options.js";
import { AT_ONCE, edit, Tasks } from "./tasks.js";

const VARIANTS_AT_ONCE = 1000;
/** For variants that came without an event, as from an import. */
const SCAN_MS = 30_000;

@Injectable()
export class FirstSync {
  dueAt = 0;
  private readonly reported = new Set<string>();

  constructor(
    private readonly catalogue: Catalogue,
    private readonly connection: TransactionalConnection,
    private readonly tasks: Tasks,
  ) {}

  async scan(ctx: RequestContext): Promise<boolean> {
    this.dueAt = Date.now() + SCAN_MS;
    const hasMore = await this.linkSome(ctx);
    if (hasMore) this.dueAt = 0;
    return hasMore;
  }

  /** For an item that Earmark lacks, as when the store has moved to another. Vendure's figure has the unsent edits. */
  async repeat(ctx: RequestContext, variantId: ID, sku: string): Promise<void> {
    await this.connection.getRepository(ctx, EarmarkItem).delete({ variantId, sku });
    await this.tasks.in(ctx).delete({ variantId, sku });
    this.dueAt = 0;
  }

  /** Answers whether any are left. */
  private async linkSome(ctx: RequestContext): Promise<boolean> {
    const wanted = await this.linkable(ctx);
    if (wanted.size === 0) return false;
    const locked = await this.catalogue.lockIdle(ctx, [...wanted.keys()].slice(0, VARIANTS_AT_ONCE));
    const links = locked
      .filter(({ id, sku }) => wanted.get(id) === sku)
      .map(({ id, sku }) => ({ variantId: id, sku, syncId: randomUUID() }));
    if (links.length === 0) return true;

    const ids = links.map((link) => link.variantId);
    const tasks = [...(await this.openings(ctx, links)), ...(await this.unshipped(ctx, ids))];
    await this.connection.getRepository(ctx, EarmarkItem).insert(links);
    await this.tasks.add(
      ctx,
      tasks.map((task) => ({ ...task, owedFrom: AT_ONCE })),
    );
    Logger.info(`Bringing the stock of ${links.length} variant(s) over`, LOG);
    return links.length < wanted.size;
  }

  /** Where a deleted variant had the SKU, the new one's stock replaces what that had not sold. */
  private async openings(ctx: RequestContext, links: EarmarkItem[]): Promise<Partial<EarmarkTask>[]> {
    const skus = links.map(({ sku }) => sku);
    const deleted = await this.connection.getRepository(ctx, EarmarkItem).findBy({ sku: In(skus) });
    const ids = [...links, ...deleted].map(({ variantId }) => variantId);
    const found = await this.connection.getRepository(ctx, StockLevel).findBy({ productVariantId: In(ids) });
    const levels = new Map(found.map((level) => [level.productVariantId, level]));
    return links.flatMap((link) => {
      const own = edit(link, Math.max(levels.get(link.variantId)?.stockOnHand ?? 0, 0));
      const former = deleted.find(({ sku }) => sku === link.sku);
      if (!former) return [{ ...own, isOpening: true }];
      const { stockOnHand = 0, stockAllocated = 0 } = levels.get(former.variantId) ?? {};
      return [edit(former, Math.min(stockAllocated - stockOnHand, 0)), own];
    });
  }

  /** SKUs by the variant's id. Of two variants with one SKU, the older has it. */
  private async linkable(ctx: RequestContext): Promise<Map<ID, string>> {
    const stocked = await this.catalogue.stocked(ctx);
    const unlinked = await stocked
      .clone()
      .andWhere("link.sku is null")
      .orderBy("variant.createdAt")
      .addOrderBy("variant.id")
      .getMany();
    const skus = unlinked.map((variant) => variant.sku);
    const taken = new Set((await stocked.andWhere("link.sku = any(:skus)", { skus }).getMany()).map(({ sku }) => sku));
    const wanted = new Map<ID, string>();
    for (const { id, sku } of unlinked) {
      const fault = skuFault(sku, taken.has(sku));
      if (fault) this.report(`Variant ${id} cannot be sold: ${fault}`);
      else wanted.set(id, sku);
      taken.add(sku);
    }
    return wanted;
  }

  private report(message: string): void {
    if (!this.reported.has(message)) Logger.error(message, LOG);
    this.reported.add(message);
  }

  /** The oldest first, so that in a store that has oversold, the latest orders are flagged. */
  private unshipped(ctx: RequestContext, ids: ID[]): Promise<Partial<EarmarkTask>[]> {
    const lines = this.connection.getRepository(ctx, OrderLine).createQueryBuilder("line");
    const shipped = lines
      .subQuery()
      .select("coalesce(sum(sent.quantity), 0)")
      .from(FulfillmentLine, "sent")
      .innerJoin("sent.fulfillment", "fulfillment", "fulfillment.state not in (:...states)")
      .where("sent.orderLineId = line.id");
    return lines
      .select("sold.code", "orderCode")
      .addSelect("line.productVariantId", "variantId")
      .innerJoin("line.order", "sold", "sold.orderPlacedAt is not null and sold.state <> 'Cancelled'")
      .where(`line.productVariantId in (:...ids) and line.quantity > ${shipped.getQuery()}`)
      .setParameters({ ...shipped.getParameters(), ids, states: NOT_SHIPPED })
      .orderBy("sold.orderPlacedAt")
      .getRawMany();
  }
}
