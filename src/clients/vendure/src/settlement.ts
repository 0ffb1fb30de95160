// Brings a paid order's reservations to what Vendure says of it now. It sends the difference and never the event, so
// any step can be repeated, and a unit that is cancelled and then refunded comes back once.

import type { Reservation } from "@earmark/client";
import { Injectable } from "@nestjs/common";
import type { ID } from "@vendure/core";
import { Api, isVerdict } from "./api.js";
import { Attempts, codeOf, idOf, isOlderThan } from "./attempts.js";
import type { EarmarkOrder } from "./entities.js";
import { Offers } from "./offers.js";
import { type Need, needsOf, type OpenOrder } from "./orders.js";
import { Parts, shippedBySku } from "./parts.js";
import { edit, Tasks } from "./tasks.js";

function addShippedBefore(record: EarmarkOrder, attempt: number, units: Record<string, number>, sign: 1 | -1): void {
  for (const [sku, count] of Object.entries(units)) {
    const followed = Object.values(record.variants).find(
      (variant) => variant.sku === sku && variant.firstAttempt <= attempt,
    );
    if (followed) followed.shippedBefore = Math.max(followed.shippedBefore + sign * count, 0);
  }
}

const refusalOf = ({ refusals }: EarmarkOrder, { sku }: Need): string | undefined =>
  refusals.find((refusal) => refusal.sku === sku)?.reason;

@Injectable()
export class Settlement {
  constructor(
    private readonly api: Api,
    private readonly attempts: Attempts,
    private readonly offers: Offers,
    private readonly tasks: Tasks,
  ) {}

  /** Answers what is still short and why, or undefined where stock edits have to reach Earmark first. */
  async settle(open: OpenOrder): Promise<string[] | undefined> {
    const { ctx, record } = open;
    await this.collectStrays(record);
    if (record.stage === "cart") return [];
    const parts = await this.confirm(record);
    await this.restockShippedBefore(open);
    if (await this.tasks.hasEdits(ctx, Object.keys(record.variants))) return undefined;

    const needs = needsOf(open);
    for (const need of needs) await this.meet(open, parts, need);
    Object.assign(record, { stage: "accepted", finished: parts.finished() });
    const short = needs.filter((need) => parts.missing(need) > 0);
    if (short.length === 0) await this.forgetRefusals(record);
    return short.map((need) => `${parts.missing(need)} × "${need.sku}" (${refusalOf(record, need)})`);
  }

  /** Holds the units that staff are adding to a paid order, in their own request. It throws `Declined`. */
  async holdAdded(open: OpenOrder, variantId: ID): Promise<void> {
    const { record } = open;
    const need = needsOf(open).find(({ sku }) => sku === record.variants[variantId]?.sku);
    if (!need) return;
    await this.api.orDecline(async () => {
      await this.collectStrays(record);
      const parts = new Parts(this.api, await this.read(record));
      const quantity = need.total - parts.kept(need);
      if (quantity > 0) await this.attempts.adopt(open, { sku: need.sku, quantity }, await this.sources(need), false);
    });
  }

  /** Where the record was lost, what its reservations had shipped was taken for units from before Earmark. */
  private async collectStrays(record: EarmarkOrder): Promise<void> {
    for (const [attempt, kept] of await this.attempts.collectStrays(record)) {
      if (isOlderThan(kept, record)) addShippedBefore(record, attempt, shippedBySku(kept), -1);
    }
  }

  /** Earmark may have lost one, to its retention or to a restore. */
  private async read(record: EarmarkOrder): Promise<Map<number, Reservation>> {
    const found = new Map<number, Reservation>();
    for (const attempt of record.attempts) {
      const reservation = await this.api.reservation(idOf(record, attempt));
      if (reservation) found.set(attempt, reservation);
      else addShippedBefore(record, attempt, record.finished[attempt] ?? {}, 1);
    }
    record.attempts = [...found.keys()];
    return found;
  }

  private async confirm(record: EarmarkOrder): Promise<Parts> {
    const found = await this.read(record);
    for (const [attempt, { id, state, lines }] of found) {
      if (state === "confirmed") continue;
      try {
        found.set(attempt, await this.api.client.call("confirm", { path: { id }, body: { payment: id } }));
      } catch (error) {
        if (!isVerdict(error)) throw error;
        if (state === "queued") await this.attempts.release(id);
        found.delete(attempt);
        record.attempts = [...found.keys()];
        record.unmatched.push(attempt);
        record.refusals.push(...lines.map(({ sku }) => ({ sku, reason: error.message })));
        record.expiresAt = null;
      }
    }
    return new Parts(this.api, found);
  }

  /** No reservation can take these back. */
  private async restockShippedBefore({ ctx, record, units }: OpenOrder): Promise<void> {
    for (const [variantId, followed] of Object.entries(record.variants)) {
      const back = followed.shippedBefore - (units.get(variantId)?.shipped ?? 0);
      if (back <= 0) continue;
      await this.tasks.add(ctx, [edit({ variantId, sku: followed.sku }, back)]);
      followed.shippedBefore -= back;
    }
  }

  private async meet(open: OpenOrder, parts: Parts, need: Need): Promise<void> {
    const back = parts.shipped(need) - need.shipped;
    if (back > 0) {
      // After a cancelled fulfilment the order still needs its units, and a return frees them for anyone.
      await this.take(open, parts, need, [null]);
      await parts.send("take_return", need, back);
    }
    const reason = await this.take(open, parts, need);
    if (reason) open.record.refusals.push({ sku: need.sku, reason });
    await parts.send("fulfill", need, need.shipped - parts.shipped(need));
    await parts.send("refund", need, -parts.missing(need));
  }

  /** Answers why it could not. */
  private async take(open: OpenOrder, parts: Parts, need: Need, sales?: (string | null)[]): Promise<string | null> {
    const { record } = open;
    const line = { sku: need.sku, quantity: parts.missing(need) };
    if (line.quantity <= 0 || refusalOf(record, need)) return null;
    try {
      const reservation =
        record.stage === "accepted"
          ? await this.attempts.adopt(open, line, sales ?? (await this.sources(need)), true)
          : await this.attempts.reserve(open, [{ ...line, sale: await this.saleOf(need, codeOf(open)) }], true);
      parts.add(record.lastAttempt, reservation);
      return null;
    } catch (error) {
      // An item that Earmark lacks is about to be brought over again.
      if (!isVerdict(error) || error.refusal.code === "unknown_item") throw error;
      return error.message;
    }
  }

  private async saleOf({ sku }: Need, code?: string): Promise<string | null> {
    return (await this.offers.find([sku], code !== undefined))(sku).sale;
  }

  private async sources(need: Need): Promise<(string | null)[]> {
    return [...new Set([null, await this.saleOf(need)])];
  }

  private async forgetRefusals(record: EarmarkOrder): Promise<void> {
    for (const attempt of record.unmatched) {
      const id = idOf(record, attempt);
      const body = { reservation: id, note: "the order was cancelled or given other units in Vendure" };
      // Its one refusal is for a payment that a restore has lost.
      await this.api.client.tryCall("settle_payment", { path: { payment: id }, body });
    }
    Object.assign(record, { unmatched: [], refusals: [] });
  }
}
