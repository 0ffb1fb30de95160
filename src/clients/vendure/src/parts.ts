// The reservations of one paid order, taken together.

import type { Reservation } from "@earmark/client";
import type { Api } from "./api.js";
import type { Need } from "./orders.js";

type Line = Reservation["lines"][number];
type Count = (line: Line) => number;

const unshipped: Count = (line) => line.quantity - line.fulfilled - line.refunded;
const shipped: Count = (line) => line.fulfilled - line.returned;

function unitsOf({ lines }: Reservation, sku: string, count: Count): number {
  return lines.reduce((sum, line) => sum + (line.sku === sku ? count(line) : 0), 0);
}

export function shippedBySku(reservation: Reservation): Record<string, number> {
  return Object.fromEntries(reservation.lines.map(({ sku }) => [sku, unitsOf(reservation, sku, shipped)]));
}

export class Parts {
  constructor(
    private readonly api: Api,
    private readonly byAttempt: Map<number, Reservation>,
  ) {}

  add(attempt: number, reservation: Reservation): void {
    this.byAttempt.set(attempt, reservation);
  }

  shipped(need: Need): number {
    return this.sum(need, shipped);
  }

  kept(need: Need): number {
    return this.sum(need, shipped) + this.sum(need, unshipped);
  }

  /** The unshipped units that it lacks, or below 0 has too many. */
  missing(need: Need): number {
    return need.total - Math.min(need.shipped, this.shipped(need)) - this.sum(need, unshipped);
  }

  finished(): Record<number, Record<string, number>> {
    const finished = [...this.byAttempt].filter(([, { lines }]) => lines.every((line) => unshipped(line) === 0));
    return Object.fromEntries(finished.map(([attempt, reservation]) => [attempt, shippedBySku(reservation)]));
  }

  /** Ships, refunds or takes back up to so many units. */
  async send(operation: "fulfill" | "refund" | "take_return", need: Need, units: number): Promise<void> {
    let left = units;
    for (const [attempt, part] of this.of(need)) {
      const quantity = Math.min(left, unitsOf(part, need.sku, operation === "take_return" ? shipped : unshipped));
      if (quantity <= 0) continue;
      const body = { lines: [{ sku: need.sku, quantity }], ...(operation === "refund" && { restore_limit: true }) };
      // One key for each version, so of all the steps that were worked out from it, only one can take effect.
      const idempotencyKey = `vendure-${part.id}-${part.version}`;
      this.add(attempt, await this.api.client.call(operation, { path: { id: part.id }, body, idempotencyKey }));
      left -= quantity;
    }
  }

  private of(need: Need): [number, Reservation][] {
    return [...this.byAttempt].filter(([attempt]) => attempt >= need.firstAttempt);
  }

  private sum(need: Need, count: Count): number {
    return this.of(need).reduce((sum, [, part]) => sum + unitsOf(part, need.sku, count), 0);
  }
}
