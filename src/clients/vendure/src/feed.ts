// Turns Earmark's events into tasks: stock that changed there, and holds that Vendure may not have committed.

import { type EarmarkEvent, RefusedError } from "@earmark/client";
import { Injectable } from "@nestjs/common";
import { Logger, TransactionalConnection } from "@vendure/core";
import { type FindOptionsWhere, In } from "typeorm";
import { Api, isOutage } from "./api.js";
import { orderCodeOf } from "./attempts.js";
import { EarmarkItem, EarmarkOrder } from "./entities.js";
import { LOG } from "./options.js";
import { Tasks } from "./tasks.js";

const CONSUMER = { name: "vendure" };
const NEW_RESERVATIONS = ["held", "queued", "adopted"].map((type) => `earmark.reservation.${type}`);
const MOVED_UNITS = ["adopted", "confirmed", "fulfilled", "refunded", "returned", "exchanged"].map(
  (type) => `earmark.reservation.${type}`,
);
const TYPES = [...new Set([...NEW_RESERVATIONS, ...MOVED_UNITS]), "stock.adjusted", "shop.restored"];
const RETRY_MS = 2000;

type Named = { sku: string; components?: Named[] | null | undefined };

@Injectable()
export class Feed {
  constructor(
    private readonly api: Api,
    private readonly connection: TransactionalConnection,
    private readonly tasks: Tasks,
  ) {}

  /** Until shutdown. Every process follows the one consumer, and a task that is made twice does no harm. */
  async follow(wake: () => void): Promise<void> {
    const { signal } = this.api.stopping;
    const handle = (event: EarmarkEvent): Promise<void> => this.handle(event).then(wake);
    const onError = (error: unknown): never => {
      throw error;
    };
    while (!signal.aborted) {
      await this.api.client
        .follow(CONSUMER.name, handle, { types: TYPES, signal, onError })
        .catch((error: unknown) => this.restart(error))
        .catch((error: unknown) => {
          if (!isOutage(error)) Logger.error(`The feed will be read again. ${error}`, LOG);
          return this.api.pause(RETRY_MS);
        });
    }
  }

  private async restart(error: unknown): Promise<void> {
    const code = error instanceof RefusedError ? error.refusal.code : undefined;
    if (code === "not_found") await this.api.client.call("put_consumer", { path: CONSUMER, body: { from_now: true } });
    else if (code === "events_pruned") await this.api.client.call("rewind_consumer", { path: CONSUMER });
    else throw error;
    await this.copy({});
  }

  private async handle(event: EarmarkEvent): Promise<void> {
    if (event.type === "earmark.stock.adjusted") return this.copy({ sku: event.subject });
    if (event.type === "earmark.shop.restored") return this.checkEverything();
    if (!("lines" in event.data)) return;
    const orderCode = orderCodeOf(event.data);
    if (orderCode && NEW_RESERVATIONS.includes(event.type)) await this.tasks.add(undefined, [{ orderCode }]);
    if (!MOVED_UNITS.includes(event.type)) return;
    const lines: Named[] = [...event.data.lines, ...(event.data.from ?? [])];
    await this.copy({ sku: In(lines.flatMap((line) => line.components ?? line).map(({ sku }) => sku)) });
  }

  private async copy(where: FindOptionsWhere<EarmarkItem>): Promise<void> {
    const links = await this.connection.rawConnection.getRepository(EarmarkItem).findBy(where);
    await this.tasks.add(
      undefined,
      links.map(({ variantId }) => ({ variantId })),
    );
  }

  /** Earmark has gone back in time, and may have lost any order's latest steps. */
  private async checkEverything(): Promise<void> {
    const records = await this.connection.rawConnection
      .getRepository(EarmarkOrder)
      .find({ select: { code: true }, where: { stage: "accepted" } });
    await this.tasks.add(
      undefined,
      records.map(({ code }) => ({ orderCode: code })),
    );
    await this.copy({});
  }
}
