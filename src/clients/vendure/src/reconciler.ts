// Works off the tasks, in every server and worker, on one connection to the database at a time.

import { Injectable } from "@nestjs/common";
import {
  HistoryService,
  Logger,
  Order,
  type RequestContext,
  RequestContextService,
  TransactionalConnection,
} from "@vendure/core";
import { IsNull, Not, Raw } from "typeorm";
import { Api, isOutage, isVerdict } from "./api.js";
import { Feed } from "./feed.js";
import { FirstSync } from "./first-sync.js";
import { LOG } from "./options.js";
import { type OpenOrder, Orders, orderLock } from "./orders.js";
import { Settlement } from "./settlement.js";
import { Stock } from "./stock.js";
import { BATCH, Tasks } from "./tasks.js";

const POLL_MS = 1000;
const RETRY_MS = 10_000;

type Step = (ctx: RequestContext) => Promise<boolean>;
type NoteType = Parameters<HistoryService["createHistoryEntryForOrder"]>[0]["type"];

@Injectable()
export class Reconciler {
  private loops: Promise<unknown> = Promise.resolve();
  private woken = new AbortController();
  private isFailing = false;

  constructor(
    private readonly api: Api,
    private readonly connection: TransactionalConnection,
    private readonly contexts: RequestContextService,
    private readonly feed: Feed,
    private readonly firstSync: FirstSync,
    private readonly history: HistoryService,
    private readonly orders: Orders,
    private readonly settlement: Settlement,
    private readonly stock: Stock,
    private readonly tasks: Tasks,
  ) {}

  start(): void {
    this.loops = Promise.all([this.run(), this.feed.follow(() => this.wake())]);
  }

  async stop(): Promise<void> {
    this.api.stopping.abort();
    this.wake();
    await this.loops;
  }

  wake(mayHaveNewVariants = false): void {
    if (mayHaveNewVariants) this.firstSync.dueAt = 0;
    this.woken.abort();
  }

  private async run(): Promise<void> {
    while (!this.api.stopping.signal.aborted) {
      this.woken = new AbortController();
      try {
        const hasWorked = await this.round(await this.contexts.create({ apiType: "admin" }));
        this.isFailing = false;
        if (!hasWorked) await this.api.pause(POLL_MS, this.woken.signal);
      } catch (error) {
        if (this.api.stopping.signal.aborted) return;
        if (!this.isFailing) Logger.error(`Orders and stock edits wait for Earmark. ${error}`, LOG);
        this.isFailing = true;
        await this.api.pause(POLL_MS);
      }
    }
  }

  /** Answers whether it got anything done. */
  private async round(ctx: RequestContext): Promise<boolean> {
    if (this.firstSync.dueAt <= Date.now()) await this.alone(ctx, "stock", (inner) => this.firstSync.scan(inner));
    if (!(await this.tasks.in(ctx).exists())) return false;
    await this.api.probe();
    const failures: unknown[] = [];
    // While Earmark is there, a step on which it fails holds up no other.
    const passOver = async (error: unknown): Promise<false> => {
      failures.push(error);
      await this.api.probe();
      return false;
    };
    const done = [await this.alone(ctx, "stock", (inner) => this.stock.sendEdits(inner)).catch(passOver)];
    const due = await this.tasks.in(ctx).find({
      where: { orderCode: Not(IsNull()), retryAt: Raw((at) => `(${at} is null or ${at} <= now())`) },
      order: { id: "ASC" },
      take: BATCH,
    });
    for (const code of new Set(due.flatMap(({ orderCode }) => orderCode ?? []))) {
      if (this.api.stopping.signal.aborted) return false;
      const settling = this.alone(ctx, orderLock(code), (inner) => this.settle(inner, code));
      done.push(await settling.catch((error: unknown) => this.putOff(ctx, code, error)).catch(passOver));
    }
    done.push(await this.alone(ctx, "stock", (inner) => this.stock.copyFigures(inner)));
    if (failures.length > 0) throw failures[0];
    return done.includes(true);
  }

  /** In a transaction, unless another process or a request has the lock. */
  private alone(ctx: RequestContext, lock: string, step: Step): Promise<boolean> {
    return this.connection.withTransaction(
      ctx,
      async (inner) => (await this.tasks.tryLock(inner, lock)) && step(inner),
    );
  }

  private async settle(ctx: RequestContext, orderCode: string): Promise<boolean> {
    const tasks = await this.tasks.in(ctx).findBy({ orderCode });
    if (tasks.length === 0) return false;
    return this.orders.open(ctx, orderCode, async (open) => {
      try {
        const short = await this.settlement.settle(open);
        if (!short) return false;
        await this.flag(open, short.length > 0 ? tooLate(short) : null);
        await this.tasks.finish(ctx, tasks);
        return true;
      } catch (error) {
        if (!isVerdict(error)) throw error;
        await this.flag(open, `Earmark refuses a change of this order, and is being asked again. ${error.message}`);
        return this.putOff(ctx, orderCode, error);
      }
    });
  }

  /** One order's trouble holds up no other, nor the sale of its variants. */
  private async putOff(ctx: RequestContext, orderCode: string, error: unknown): Promise<false> {
    if (isOutage(error)) throw error;
    Logger.error(`Order ${orderCode} will be tried again. ${error}`, LOG);
    await this.tasks.in(ctx).update({ orderCode }, { retryAt: new Date(Date.now() + RETRY_MS), owedFrom: null });
    return false;
  }

  /** The custom field is set apart from the record, since Vendure may save an older copy of the order over it. */
  private async flag({ ctx, order, record }: OpenOrder, problem: string | null): Promise<void> {
    if (order && (order.customFields.earmarkProblem ?? null) !== problem) {
      await this.connection.getRepository(ctx, Order).update(order.id, { customFields: { earmarkProblem: problem } });
    }
    if (order && problem !== null && problem !== record.problem) {
      Logger.warn(`Order ${order.code}: ${problem}`, LOG);
      const entry = { ctx, orderId: order.id, type: "ORDER_NOTE" as NoteType, data: { note: problem } };
      await this.history.createHistoryEntryForOrder(entry, false);
    }
    record.problem = problem;
  }
}

function tooLate(short: string[]): string {
  return (
    `Paid, but Earmark has not set aside ${short.join(", ")}. ` +
    "Cancel and refund that, or add stock and move the order to Modifying and back."
  );
}
