// Making and giving up an order's reservations. Their ids are consecutive, so one that Earmark committed and Vendure
// did not is found by looking at the next id.

import { RefusedError, type Reservation, type Schemas } from "@earmark/client";
import { Inject, Injectable } from "@nestjs/common";
import { Api } from "./api.js";
import type { EarmarkOrder } from "./entities.js";
import { type EarmarkOptions, OPTIONS } from "./options.js";
import type { OpenOrder } from "./orders.js";

export type Line = Schemas["CartLine"];

/** For units that staff add, which are confirmed as soon as Vendure has committed. */
const STAFF_HOLD_MS = 900_000;

export const idOf = ({ code }: EarmarkOrder, attempt: number): string => `${code}-${attempt}`;

export const buyerOf = ({ order, record }: OpenOrder): string =>
  order?.customer ? `customer-${order.customer.id}` : `order-${record.code}`;

/** The code of the order that the plugin made this reservation for, if it did. */
export function orderCodeOf({ metadata }: Pick<Reservation, "metadata">): string | undefined {
  const code = (metadata as { vendure_order?: unknown } | null)?.vendure_order;
  return typeof code === "string" ? code : undefined;
}

export const isOlderThan = ({ metadata }: Reservation, { nonce }: EarmarkOrder): boolean =>
  (metadata as { vendure_nonce?: unknown } | null)?.vendure_nonce !== nonce;

/** Makes a cart's hold a stray. That needs no Earmark. */
export function dropHold(record: EarmarkOrder): void {
  const [attempt] = record.attempts;
  if (attempt === undefined) return;
  Object.assign(record, { lastAttempt: attempt - 1, attempts: [], expiresAt: null, wasExtended: false });
}

@Injectable()
export class Attempts {
  constructor(
    private readonly api: Api,
    @Inject(OPTIONS) private readonly options: EarmarkOptions,
  ) {}

  /** Releases the strays. A confirmed one cannot be released, so a paid order keeps it, and it is answered. */
  async collectStrays(record: EarmarkOrder): Promise<Map<number, Reservation>> {
    const kept = new Map<number, Reservation>();
    for (;;) {
      const attempt = record.lastAttempt + 1;
      const stray = await this.api.reservation(idOf(record, attempt));
      if (!stray) return kept;
      const isOurs = orderCodeOf(stray) === record.code;
      if (isOurs && stray.state !== "confirmed") await this.release(stray.id);
      if (isOurs && stray.state === "confirmed" && record.stage !== "cart") {
        record.attempts.push(attempt);
        kept.set(attempt, stray);
      }
      record.lastAttempt = attempt;
    }
  }

  async release(id: string): Promise<void> {
    await this.api.client.call("release", { path: { id }, body: { reason: "given up in Vendure" } });
  }

  /** Under the sale's rules. The strays have been collected. */
  async reserve(open: OpenOrder, lines: Line[], isPaid = false): Promise<Reservation> {
    const { ctx, order, record } = open;
    const request = this.next(open, lines);
    const identities = order ? await this.options.identities?.(ctx, order) : undefined;
    const body = { ...request, identities, code: codeOf(open), ...(isPaid && { confirm: true, payment: request.id }) };
    const reservation = await this.api.client.call("reserve", { body });
    record.attempts.push(++record.lastAttempt);
    return reservation;
  }

  /** Past windows, queues and limits, from the first of the sources that has the units. */
  async adopt(open: OpenOrder, line: Line, sales: (string | null)[], isPaid: boolean): Promise<Reservation> {
    const [sale = null, ...others] = sales;
    const request = this.next(open, [{ ...line, sale }]);
    const state = isPaid
      ? { state: "confirmed" as const, payment: request.id }
      : { state: "held" as const, expires_at: new Date(Date.now() + STAFF_HOLD_MS).toISOString() };
    const { refusal } = await this.api.client.tryCall("adopt", { body: { reservations: [{ ...request, ...state }] } });
    if (refusal?.code === "sold_out" && others.length > 0) return this.adopt(open, line, others, isPaid);
    if (refusal)
      throw new RefusedError({ ...refusal, detail: refusal.detail.replace(/^reservations\[0\], ".*?": /, "") });
    open.record.attempts.push(++open.record.lastAttempt);
    return this.api.client.call("get_reservation", { path: { id: request.id } });
  }

  private next(open: OpenOrder, lines: Line[]) {
    const { record } = open;
    const id = idOf(record, record.lastAttempt + 1);
    return { id, buyer: buyerOf(open), lines, metadata: { vendure_order: record.code, vendure_nonce: record.nonce } };
  }
}

export const codeOf = ({ order }: OpenOrder): string | undefined =>
  order?.customFields.earmarkCode?.trim() || undefined;
