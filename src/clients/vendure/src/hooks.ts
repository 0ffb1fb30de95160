// What happens inside Vendure's own transactions. Only taking units waits for Earmark. All else leaves a task.

import { Injectable } from "@nestjs/common";
import {
  EventBus,
  FulfillmentEvent,
  type FulfillmentState,
  Logger,
  type Order,
  OrderEvent,
  OrderLineEvent,
  type OrderState,
  PaymentService,
  ProductVariantEvent,
  type RequestContext,
  StockLocationEvent,
  StockMovementEvent,
  StockMovementService,
  type Type,
  UserInputError,
  type VendureEvent,
} from "@vendure/core";
import { IneligiblePaymentMethodError } from "@vendure/core/dist/common/error/generated-graphql-shop-errors.js";
import { Declined } from "./api.js";
import { dropHold } from "./attempts.js";
import { Catalogue } from "./catalogue.js";
import { Checkout } from "./checkout.js";
import { LOG } from "./options.js";
import { type OpenOrder, Orders, PAID_STATES } from "./orders.js";
import { Settlement } from "./settlement.js";
import { Stock } from "./stock.js";
import { AT_ONCE, Tasks } from "./tasks.js";

export const ONE_LOCATION = "Earmark's plugin needs a store with one stock location. Keep warehouses in Earmark";

/** Payment plugins report a provider's webhook so. The money is taken, and a refusal would only lose its record. */
const isProvider = (ctx: RequestContext): boolean => ctx.apiType === "admin" && ctx.activeUserId === undefined;

/** Vendure read the order before the lock was taken. */
function refuseIfChanged({ order }: OpenOrder, state: OrderState): void {
  if (order?.state !== state) throw new Declined("order_changed", "another request has just changed this order");
}

function reasonOf(error: unknown): string {
  if (error instanceof Declined) return error.message;
  throw error;
}

@Injectable()
export class Hooks {
  constructor(
    private readonly catalogue: Catalogue,
    private readonly checkout: Checkout,
    private readonly events: EventBus,
    private readonly movements: StockMovementService,
    private readonly orders: Orders,
    private readonly payments: PaymentService,
    private readonly settlement: Settlement,
    private readonly stock: Stock,
    private readonly tasks: Tasks,
  ) {}

  install(): void {
    this.on(OrderEvent, (event) => this.orderEvent(event));
    this.on(OrderLineEvent, (event) => this.lineEvent(event));
    this.on(FulfillmentEvent, (event) => this.fulfillmentCreated(event));
    this.on(StockMovementEvent, (event) => this.stock.note(event));
    this.on(ProductVariantEvent, async ({ ctx, type, entity }) => {
      for (const variant of type === "deleted" ? [] : entity) await this.catalogue.check(ctx, variant);
    });
    this.on(StockLocationEvent, async ({ type }) => {
      if (type === "created") throw new Declined("one_location", ONE_LOCATION);
    });

    // Vendure has no hook before a charge but each payment method's one eligibility checker, which is the store's.
    const createPayment = this.payments.createPayment.bind(this.payments);
    this.payments.createPayment = async (ctx, order, ...rest) => {
      const reason = await this.beforePayment(ctx, order).catch(reasonOf);
      if (reason) return new IneligiblePaymentMethodError({ eligibilityCheckerMessage: reason });
      return createPayment(ctx, order, ...rest);
    };

    // Vendure works out an edit's difference without a lock, so a form that is saved twice at once would count twice.
    const adjust = this.movements.adjustProductVariantStock.bind(this.movements);
    this.movements.adjustProductVariantStock = (ctx, ...rest) =>
      this.tasks.locked(ctx, "edits", (inner) => adjust(inner, ...rest));
  }

  /** Answers why the transition is refused, if it is. */
  async beforeTransition(
    ctx: RequestContext,
    code: string,
    from: OrderState,
    to: OrderState,
  ): Promise<string | undefined> {
    if (from === "Created") return undefined;
    const work = async (open: OpenOrder): Promise<undefined> => {
      const { record } = open;
      refuseIfChanged(open, from);
      if (record.stage === "cart" && to === "ArrangingPayment") {
        await this.checkout.hold(open, false).catch((error: unknown) => {
          if (!isProvider(ctx)) throw error;
          Logger.warn(`Order ${code} goes to payment without a hold. ${error}`, LOG);
        });
        if (record.attempts.length > 0) return;
      }
      if (record.stage === "cart" && ["AddingItems", "Draft", "Cancelled"].includes(to)) dropHold(record);
      if (from === "Modifying" && record.refusals[0]) Object.assign(record, { refusals: [], stage: "accepted" });
      const isPaidNow = record.stage === "cart" && PAID_STATES.includes(to);
      await this.tasks.orderChanged(ctx, record, isPaidNow ? (record.expiresAt ?? AT_ONCE) : undefined);
    };
    return this.orders.open(ctx, code, work).catch(reasonOf);
  }

  async beforeFulfillmentTransition(ctx: RequestContext, orders: Order[], to: FulfillmentState): Promise<void> {
    // A cancelled one's units are free in Earmark for a moment.
    const owedFrom = to === "Cancelled" ? AT_ONCE : undefined;
    for (const code of codesOf(orders)) {
      await this.orders.open(ctx, code, ({ record }) => this.tasks.orderChanged(ctx, record, owedFrom));
    }
  }

  private beforePayment(ctx: RequestContext, { code, state }: Order): Promise<void> {
    return this.orders.open(ctx, code, async (open) => {
      if (isProvider(ctx)) return;
      refuseIfChanged(open, state);
      if (open.record.stage === "cart") await this.checkout.hold(open, true);
    });
  }

  private async orderEvent({ ctx, type, entity: { code } }: OrderEvent): Promise<void> {
    if (type !== "deleted" || !(await this.orders.isKnown(ctx, code))) return;
    await this.orders.open(ctx, code, async (open) => {
      if (open.record.stage !== "cart") return;
      dropHold(open.record);
      await this.tasks.orderChanged(open.ctx, open.record);
    });
  }

  private async lineEvent({ ctx, type, order, orderLine }: OrderLineEvent): Promise<void> {
    if (order.active || order.state === "Draft" || (type !== "cancelled" && type !== "updated")) return;
    const work = async (open: OpenOrder): Promise<void> => {
      if (!open.record.variants[orderLine.productVariantId]) return;
      if (type === "updated") await this.settlement.holdAdded(open, orderLine.productVariantId);
      else await this.stock.mendCancellation(ctx, orderLine, open.returned);
      await this.tasks.orderChanged(open.ctx, open.record);
    };
    // A cancelled line comes as it was before.
    await this.orders.open(ctx, order.code, work, orderLine);
  }

  /** A refused transition would leave the fulfilment behind, and only an exception rolls it back. */
  private async fulfillmentCreated({ ctx, input }: FulfillmentEvent): Promise<void> {
    for (const code of codesOf(input?.orders ?? [])) {
      await this.orders.open(ctx, code, async ({ record }) => {
        if (Object.keys(record.variants).length === 0) return;
        if (record.stage === "cart") throw new Declined("not_paid", `order ${code} is not paid`);
        if (record.problem !== null) throw new Declined("flagged", record.problem);
        if (record.stage === "paid" && Number(record.expiresAt) <= Date.now()) {
          throw new Declined("unconfirmed", `order ${code} has no hold, and Earmark has yet to confirm it`);
        }
      });
    }
  }

  private on<E extends VendureEvent>(event: Type<E>, handle: (event: E) => Promise<void>): void {
    const handler = (published: E): Promise<void> =>
      handle(published).catch((error: unknown) => {
        throw new UserInputError(reasonOf(error));
      });
    this.events.registerBlockingEventHandler({ id: "earmark", event, handler });
  }
}

/** In the order in which everyone locks them. */
const codesOf = (orders: Order[]): string[] => orders.map(({ code }) => code).sort();
