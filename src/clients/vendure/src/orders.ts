// An order as Vendure has it, beside the plugin's record of it.

import { randomUUID } from "node:crypto";
import { Injectable } from "@nestjs/common";
import {
  FulfillmentLine,
  type ID,
  Order,
  type OrderLine,
  ProductVariant,
  type RequestContext,
  TransactionalConnection,
} from "@vendure/core";
import { In, Not } from "typeorm";
import { Catalogue, NOT_SHIPPED } from "./catalogue.js";
import { EarmarkOrder } from "./entities.js";
import { Tasks } from "./tasks.js";

export interface OpenOrder {
  ctx: RequestContext;
  record: EarmarkOrder;
  /** Null if it was deleted, or never committed. */
  order: Order | null;
  /** By the variant's id. */
  units: Map<string, { total: number; shipped: number }>;
  /** Tracked variants whose stock is not in Earmark. */
  unlinked: ProductVariant[];
  /** The shipped units among those that were just cancelled. */
  returned: number;
}

/** What an order's reservations must come to for one SKU. */
export interface Need {
  sku: string;
  total: number;
  shipped: number;
  firstAttempt: number;
}

type Work<T> = (open: OpenOrder) => Promise<T>;

export const PAID_STATES = ["PaymentAuthorized", "PaymentSettled"];

export const orderLock = (code: string): string => `order/${code}`;

export function needsOf({ record, units }: OpenOrder): Need[] {
  const needs = new Map<string, Need>();
  for (const [id, { sku, shippedBefore, firstAttempt }] of Object.entries(record.variants)) {
    const { total, shipped } = units.get(id) ?? { total: 0, shipped: 0 };
    const need = needs.get(sku) ?? { sku, total: 0, shipped: 0, firstAttempt };
    need.total += total - Math.min(shipped, shippedBefore);
    need.shipped += shipped - Math.min(shipped, shippedBefore);
    needs.set(sku, need);
  }
  return [...needs.values()];
}

const isPaid = (order: Order | null): boolean =>
  order != null && (order.orderPlacedAt != null || PAID_STATES.includes(order.state));

@Injectable()
export class Orders {
  constructor(
    private readonly connection: TransactionalConnection,
    private readonly catalogue: Catalogue,
    private readonly tasks: Tasks,
  ) {}

  /**
   * Locks the order, and saves its record even if `work` is declined. Call it before a change to what is shipped, or
   * else pass the line as it was: the first call notes what was shipped without Earmark.
   */
  open<T>(ctx: RequestContext, code: string, work: Work<T>, was?: OrderLine): Promise<T> {
    return this.tasks.locked(ctx, orderLock(code), (inner) => this.openLocked(inner, code, work, was));
  }

  isKnown(ctx: RequestContext, code: string): Promise<boolean> {
    return this.connection.getRepository(ctx, EarmarkOrder).existsBy({ code });
  }

  private async openLocked<T>(ctx: RequestContext, code: string, work: Work<T>, was?: OrderLine): Promise<T> {
    const order = await this.connection.getRepository(ctx, Order).findOne({
      where: { code },
      relations: { lines: true, customer: true },
      loadEagerRelations: false,
    });
    const records = this.connection.getRepository(ctx, EarmarkOrder);
    const record = (await records.findOneBy({ code })) ?? newRecord(code, isPaid(order));
    const stored = JSON.stringify(record);
    if (record.stage === "cart" && isPaid(order)) record.stage = "paid";
    const open: OpenOrder = { ctx, record, order, units: new Map(), unlinked: [], returned: 0 };
    await this.count(open, was);
    await this.follow(open);
    try {
      return await work(open);
    } finally {
      if (JSON.stringify(record) !== stored) await records.upsert(record, ["code"]);
    }
  }

  private async count(open: OpenOrder, was: OrderLine | undefined): Promise<void> {
    const { ctx, record, order, units } = open;
    const lines = order?.lines ?? [];
    const fulfilled =
      record.stage === "cart"
        ? []
        : await this.connection.getRepository(ctx, FulfillmentLine).findBy({
            orderLineId: In(lines.map((line) => line.id)),
            fulfillment: { state: Not(In(NOT_SHIPPED)) },
          });
    for (const line of lines) {
      const { quantity } = line.id === was?.id ? was : line;
      const sent = fulfilled.reduce((sum, part) => sum + (part.orderLineId === line.id ? part.quantity : 0), 0);
      // As for Vendure's own fulfilments, a cancellation takes unshipped units first.
      const shipped = Math.min(sent, quantity);
      open.returned += shipped - Math.min(sent, line.quantity);
      const sum = units.get(String(line.productVariantId)) ?? { total: 0, shipped: 0 };
      sum.total += order?.state === "Cancelled" ? shipped : quantity;
      sum.shipped += shipped;
      units.set(String(line.productVariantId), sum);
    }
  }

  /** A paid order goes on following a variant that is no longer tracked, since Earmark has units for it. */
  private async follow({ ctx, record, units, unlinked }: OpenOrder): Promise<void> {
    if (record.stage === "cart") record.variants = {};
    const ids: ID[] = [...units.keys()];
    // The lock keeps a first sync or a new SKU from falling in the middle of this change.
    const variants = await this.connection
      .getRepository(ctx, ProductVariant)
      .find({ where: { id: In(ids) }, loadEagerRelations: false, lock: { mode: "for_key_share" } });
    const links = await this.catalogue.links(ctx, ids);
    for (const variant of variants) {
      const id = String(variant.id);
      const [link, followed] = [links.get(id), record.variants[id]];
      if (!followed && !(await this.catalogue.isTracked(ctx, variant))) continue;
      if (!link) {
        unlinked.push(variant);
        delete record.variants[id];
      } else if (link.syncId !== followed?.syncId) {
        const { sku, syncId } = link;
        const firstAttempt = followed ? record.lastAttempt + 1 : 0;
        record.variants[id] = { sku, syncId, shippedBefore: units.get(id)?.shipped ?? 0, firstAttempt };
      }
    }
  }
}

function newRecord(code: string, wasPaid: boolean): EarmarkOrder {
  return {
    code,
    nonce: randomUUID(),
    stage: wasPaid ? "accepted" : "cart",
    variants: {},
    lastAttempt: 0,
    attempts: [],
    finished: {},
    unmatched: [],
    expiresAt: null,
    wasExtended: false,
    refusals: [],
    problem: null,
  };
}
