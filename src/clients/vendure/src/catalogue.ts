// Which variants have their stock in Earmark, and what may be done to their SKUs.

import { Injectable } from "@nestjs/common";
import {
  GlobalSettingsService,
  type ID,
  ProductVariant,
  type RequestContext,
  StockLevel,
  TransactionalConnection,
} from "@vendure/core";
import { In, type SelectQueryBuilder } from "typeorm";
import { Api, Declined, isSku } from "./api.js";
import { EarmarkItem } from "./entities.js";
import { edit, Tasks } from "./tasks.js";

/** The states of a fulfilment in which Vendure counts its units as on hand. */
export const NOT_SHIPPED = ["Created", "Cancelled"];

/** Why Earmark cannot keep a variant's stock under this SKU, if it cannot. */
export function skuFault(sku: string, isTaken: boolean): string | undefined {
  if (!isSku(sku)) return "a tracked variant needs a SKU without control characters or spaces at the ends";
  return isTaken ? `another variant has the SKU "${sku}"` : undefined;
}

@Injectable()
export class Catalogue {
  constructor(
    private readonly api: Api,
    private readonly connection: TransactionalConnection,
    private readonly settings: GlobalSettingsService,
    private readonly tasks: Tasks,
  ) {}

  async isTracked(ctx: RequestContext, variant: ProductVariant): Promise<boolean> {
    return (await this.trackedFlags(ctx)).includes(variant.trackInventory);
  }

  /** By the variant's id. */
  async links(ctx: RequestContext, ids: ID[]): Promise<Map<string, EarmarkItem>> {
    const links = await this.connection.getRepository(ctx, EarmarkItem).findBy({ variantId: In(ids) });
    return new Map(links.map((link) => [String(link.variantId), link]));
  }

  /** The variants that are linked or ought to be, as `variant` and `link`. A deleted one leaves its SKU free. */
  async stocked(ctx: RequestContext): Promise<SelectQueryBuilder<ProductVariant>> {
    const flags = await this.trackedFlags(ctx);
    return this.connection
      .getRepository(ctx, ProductVariant)
      .createQueryBuilder("variant")
      .select(["variant.id", "variant.sku"])
      .leftJoin(EarmarkItem, "link", "link.variantId = variant.id")
      .where("variant.deletedAt is null and (link.sku is not null or variant.trackInventory in (:...flags))", {
        flags,
      });
  }

  /** Those that no transaction is using, locked against any change of an order or of stock. */
  lockIdle(ctx: RequestContext, ids: ID[]): Promise<ProductVariant[]> {
    return this.connection.getRepository(ctx, ProductVariant).find({
      where: { id: In(ids) },
      loadEagerRelations: false,
      lock: { mode: "pessimistic_write", onLocked: "skip_locked" },
    });
  }

  /** For a variant that staff have just saved. It throws `Declined`. */
  async check(ctx: RequestContext, variant: ProductVariant): Promise<void> {
    const { id, sku } = variant;
    const link = (await this.links(ctx, [id])).get(String(id));
    if (link ? link.sku === sku : !(await this.isTracked(ctx, variant))) return;
    const others = (await this.stocked(ctx)).andWhere("variant.sku = :sku and variant.id <> :id", { sku, id });
    const fault = skuFault(sku, await others.getExists());
    if (fault) throw new Declined("invalid_sku", fault);
    if (link) await this.unlink(ctx, link);
  }

  /** Earmark cannot rename an item. The old one is emptied, and a first sync brings the stock to the new one. */
  private async unlink(ctx: RequestContext, link: EarmarkItem): Promise<void> {
    const { variantId, sku } = link;
    const isIdle = (await this.lockIdle(ctx, [variantId])).length > 0;
    const item = (await this.api.orDecline(() => this.api.items([sku]))).get(sku);
    if (!isIdle || (item && item.in_sales + item.held + item.committed > 0)) {
      throw new Declined("sku_in_use", `"${sku}" cannot be changed while it is in a sale, held or yet to be shipped`);
    }
    const level = await this.connection.getRepository(ctx, StockLevel).findOneBy({ productVariantId: variantId });
    await this.tasks.add(ctx, [edit(link, -Math.max(level?.stockOnHand ?? 0, 0))]);
    await this.connection.getRepository(ctx, EarmarkItem).delete({ variantId });
  }

  private async trackedFlags(ctx: RequestContext): Promise<string[]> {
    return (await this.settings.getSettings(ctx)).trackInventory ? ["TRUE", "INHERIT"] : ["TRUE"];
  }
}
