// The work that is left for Earmark, and the locks under which it is done.

import { randomUUID } from "node:crypto";
import { Injectable } from "@nestjs/common";
import { type ID, type RequestContext, TransactionalConnection } from "@vendure/core";
import { In, IsNull, LessThanOrEqual, Not, type Repository } from "typeorm";
import { type EarmarkItem, type EarmarkOrder, EarmarkTask } from "./entities.js";

export const BATCH = 100;
/** Has passed on every server's clock. */
export const AT_ONCE = new Date(0);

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

  async orderChanged(ctx: RequestContext, { code, variants }: EarmarkOrder, owedFrom?: Date): Promise<void> {
    const ids = Object.keys(variants);
    await this.add(
      ctx,
      (ids.length > 0 ? ids : [null]).map((variantId) => ({ orderCode: code, variantId, owedFrom })),
    );
  }

  async finish(ctx: RequestContext, tasks: EarmarkTask[]): Promise<void> {
    const id = In(tasks.map((task) => task.id));
    await this.in(ctx).delete({ id, variantId: IsNull() });
    await this.in(ctx).update({ id }, { orderCode: null, sku: null, delta: null, owedFrom: null, retryAt: null });
  }

  /** Whether units that are free in Earmark may belong to a paid order. */
  areOwed(ctx: RequestContext, variantIds: ID[]): Promise<boolean> {
    return this.in(ctx).existsBy({ variantId: In(variantIds), owedFrom: LessThanOrEqual(new Date()) });
  }

  hasEdits(ctx: RequestContext, variantIds: ID[]): Promise<boolean> {
    return this.in(ctx).existsBy({ variantId: In(variantIds), delta: Not(IsNull()) });
  }

  /**
   * Until the transaction ends. A store's own code may call Vendure without one, and then `work` gets its own. A row's
   * lock would not do for an order that is not yet committed, or is deleted.
   */
  async locked<T>(ctx: RequestContext, name: string, work: (ctx: RequestContext) => Promise<T>): Promise<T> {
    const run = async (inner: RequestContext): Promise<T> => {
      await this.in(inner).query("select pg_advisory_xact_lock(hashtextextended($1, 0))", [`earmark/${name}`]);
      return work(inner);
    };
    return this.in(ctx).manager.queryRunner?.isTransactionActive ? run(ctx) : this.connection.withTransaction(ctx, run);
  }

  async tryLock(ctx: RequestContext, name: string): Promise<boolean> {
    const sql = "select pg_try_advisory_xact_lock(hashtextextended($1, 0)) as taken";
    return (await this.in(ctx).query(sql, [`earmark/${name}`]))[0].taken;
  }
}
