// The work that is left for Earmark, and the locks under which it is done.

import { randomUUID } from "node:crypto";
import { Injectable } from "@nestjs/common";
import { type ID, type RequestContext, TransactionalConnection } from "@vendure/core";
import { In, IsNull, Not, type Repository } from "typeorm";
import { type EarmarkItem, type EarmarkOrder, EarmarkTask } from "./entities.js";

export const BATCH = 100;
export const SELLABLE = { isOpening: false, isRetaking: false };

/** The task for a change of an item's stock. */
export function edit({ variantId, sku }: Pick<EarmarkItem, "variantId" | "sku">, delta: number): Partial<EarmarkTask> {
  return { variantId, sku, delta, idempotencyKey: `vendure-${randomUUID()}` };
}

@Injectable()
export class Tasks {
  constructor(private readonly connection: TransactionalConnection) {}

  in(ctx: RequestContext | undefined): Repository<EarmarkTask> {
    return this.connection.getRepository(ctx, EarmarkTask);
  }

  async add(ctx: RequestContext | undefined, tasks: Partial<EarmarkTask>[]): Promise<void> {
    for (let start = 0; start < tasks.length; start += BATCH) {
      await this.in(ctx).insert(tasks.slice(start, start + BATCH));
    }
  }

  async orderChanged(ctx: RequestContext, { code, variants }: EarmarkOrder, isRetaking = false): Promise<void> {
    const ids = Object.keys(variants);
    await this.add(
      ctx,
      (ids.length > 0 ? ids : [null]).map((variantId) => ({ orderCode: code, variantId, isRetaking })),
    );
  }

  async finish(ctx: RequestContext, tasks: EarmarkTask[]): Promise<void> {
    const id = In(tasks.map((task) => task.id));
    await this.in(ctx).delete({ id, variantId: IsNull() });
    await this.in(ctx).update({ id }, { orderCode: null, sku: null, delta: null, ...SELLABLE, retryAt: null });
  }

  /** Whether units that are free in Earmark may belong to a paid order. */
  areOwed(ctx: RequestContext, variantIds: ID[]): Promise<boolean> {
    const variantId = In(variantIds);
    return this.in(ctx).existsBy([
      { variantId, isOpening: true },
      { variantId, isRetaking: true },
    ]);
  }

  hasEdits(ctx: RequestContext, variantIds: ID[]): Promise<boolean> {
    return this.in(ctx).existsBy({ variantId: In(variantIds), delta: Not(IsNull()) });
  }

  /** Until the transaction ends. A row's lock would not do for an order that is not yet committed, or is deleted. */
  async lock(ctx: RequestContext, name: string): Promise<void> {
    await this.in(ctx).query("select pg_advisory_xact_lock(hashtextextended($1, 0))", [`earmark/${name}`]);
  }

  async tryLock(ctx: RequestContext, name: string): Promise<boolean> {
    const sql = "select pg_try_advisory_xact_lock(hashtextextended($1, 0)) as taken";
    return (await this.in(ctx).query(sql, [`earmark/${name}`]))[0].taken;
  }
}
