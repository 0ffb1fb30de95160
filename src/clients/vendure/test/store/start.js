// A server or a worker, as a child of a test.

import {
  bootstrap,
  bootstrapWorker,
  OrderService,
  RequestContextService,
  TransactionalConnection,
} from "@vendure/core";
import { configOf } from "./config.js";

const settings = JSON.parse(process.argv[2]);
const config = configOf(settings);
process.on("disconnect", () => process.exit(1));

/** A provider's report of a payment, handled as Vendure's Stripe plugin does. */
async function webhook(request, response) {
  const orders = app.get(OrderService);
  const outer = await app.get(RequestContextService).create({ apiType: "admin" });
  const result = await app.get(TransactionalConnection).withTransaction(outer, async (ctx) => {
    const order = await orders.findOneByCode(ctx, request.query.code);
    if (order.state !== "ArrangingPayment") await orders.transitionToState(ctx, order.id, "ArrangingPayment");
    return orders.addPaymentToOrder(ctx, order.id, { method: "card", metadata: {} });
  });
  response.json(result.state ?? result.errorCode);
}

/** A store's own code, which calls Vendure's order service outside any transaction. */
async function job({ query: { method, input } }, response) {
  const ctx = await app.get(RequestContextService).create({ apiType: "admin" });
  const orders = app.get(OrderService);
  const result = await orders[method](ctx, JSON.parse(input)).catch((error) => error);
  response.json(result.state ?? result.message);
}

config.apiOptions.middleware = [
  { route: "/webhook", handler: webhook },
  { route: "/job", handler: job },
];

const app = await (settings.isWorker ? bootstrapWorker : bootstrap)(config);
process.send(settings.isWorker ? "ready" : await app.getUrl());
