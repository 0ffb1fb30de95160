import { EntityId, type ID } from "@vendure/core";
import { Column, Entity, Index, PrimaryColumn, PrimaryGeneratedColumn } from "typeorm";

/** A variant whose stock is in Earmark, under this SKU. */
@Entity()
export class EarmarkItem {
  @EntityId({ primary: true }) variantId!: ID;
  @Index() @Column("text") sku!: string;
  /** Names the first sync that brought it over. A new SKU, or another Earmark, needs a new one. */
  @Column("uuid") syncId!: string;
}

/** A variant of an order that Earmark follows. */
export interface Followed {
  sku: string;
  syncId: string;
  /** Units that no reservation accounts for, as they were shipped before Earmark had the item. */
  shippedBefore: number;
  /** Earlier reservations are from before that sync. */
  firstAttempt: number;
}

/** What ties an order to its reservations. It outlives the order, whose hold may still have to be released. */
@Entity()
export class EarmarkOrder {
  @PrimaryColumn("text") code!: string;
  /** Its reservations carry this, which tells them from those of a record that was lost. */
  @Column("uuid") nonce!: string;
  /** While it is `paid`, missing units are taken under a sale's rules. Once `accepted`, it has a right to them. */
  @Column("text") stage!: "cart" | "paid" | "accepted";
  /** By the variant's id. */
  @Column("jsonb") variants!: Record<string, Followed>;
  /** A reservation's id is the order's code and an attempt. Any later one than this is a stray. */
  @Column("int") lastAttempt!: number;
  /** The attempts that count: a cart's hold, and after payment any that were added. */
  @Column("jsonb") attempts!: number[];
  /** The shipped units, by SKU, of each attempt that Earmark's retention may remove. */
  @Column("jsonb") finished!: Record<number, Record<string, number>>;
  /** The attempts whose payment Earmark lists as unmatched. */
  @Column("jsonb") unmatched!: number[];
  /** The deadline of the cart's hold. */
  @Column("timestamptz", { nullable: true }) expiresAt!: Date | null;
  @Column("boolean") wasExtended!: boolean;
  /** Why it was refused units that are paid for. Only staff make it ask again, since they may be refunding it. */
  @Column("jsonb") refusals!: { sku: string; reason: string }[];
  /** What staff have been told. */
  @Column("text", { nullable: true }) problem!: string | null;
}

/**
 * Work that is committed with its cause. With `orderCode`, an order has changed. With `delta`, so has a variant's
 * stock. Done, either is left with its `variantId` alone, which asks for Earmark's figures to be copied to Vendure.
 */
@Entity()
export class EarmarkTask {
  @PrimaryGeneratedColumn({ type: "bigint" }) id!: string;
  @Index() @Column("text", { nullable: true }) orderCode!: string | null;
  @Index() @EntityId({ nullable: true }) variantId!: ID | null;
  @Column("text", { nullable: true }) sku!: string | null;
  @Column("int", { nullable: true }) delta!: number | null;
  /** Unlike `id`, it is not given out again after a restore. */
  @Column("text", { nullable: true }) idempotencyKey!: string | null;
  /** A first sync's edit, which makes the item, and yields to any stock that Earmark has. */
  @Column("boolean", { default: false }) isOpening!: boolean;
  /** From then until it is done, units that are free in Earmark may be a paid order's, so the variant is not sold. */
  @Column("timestamptz", { nullable: true }) owedFrom!: Date | null;
  /** Set after a failure. */
  @Column("timestamptz", { nullable: true }) retryAt!: Date | null;
}
