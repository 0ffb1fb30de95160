import assert from "node:assert/strict";
import { test } from "node:test";
import { firstLine, parcelOf } from "./support/people.js";
import { eventually, sql } from "./support/processes.js";
import { World } from "./support/world.js";

const world = new World("orders");
const { staff, wire } = world;

test("shipping, cancelling and refunding each move units once", async () => {
  const shoe = await world.variant(10);
  const order = await world.paidOrder(shoe, 5);
  const parcel = await staff.ship(order, 2);
  await world.expect(shoe, { on_hand: 8, committed: 3 });
  await staff.moveFulfillment(parcel, "Shipped");
  await staff.refund(order, 1);
  await world.expect(shoe, { on_hand: 8, committed: 3 });
  // Vendure by itself would both release this unit and add it to the shelf.
  await staff.cancel(order, 1);
  await world.expect(shoe, { on_hand: 8, committed: 2 });
  await staff.cancel(order);
  await world.expect(shoe, { on_hand: 10, available: 10 });
  await staff.refund(order, 4);
  await world.expect(shoe, { on_hand: 10, available: 10 });
  const [{ fulfilled, refunded, returned }] = (await world.reservation(order)).lines;
  assert.deepEqual({ fulfilled, refunded, returned }, { fulfilled: 2, refunded: 3, returned: 2 });
});

test("a step whose answer is lost is taken once", async () => {
  const shoe = await world.variant(10);
  const order = await world.paidOrder(shoe, 4);
  for (const [pattern, step] of [
    [/fulfillments$/, () => staff.ship(order, 1)],
    [/refunds$/, () => staff.cancel(order, 1)],
    [/adjustments$/, () => staff.edit(shoe, { stockOnHand: 12 })],
  ]) {
    const answering = wire.trap("answer", pattern);
    await step();
    (await answering).drop();
  }
  await world.expect(shoe, { on_hand: 12, committed: 2 });
});

test("a store's own code can ship and cancel outside a transaction", async () => {
  const shoe = await world.variant(5);
  const order = await world.paidOrder(shoe, 3);
  order.lines[0].id = Number(order.lines[0].id);
  async function job(method, input) {
    const query = new URLSearchParams({ method, input: JSON.stringify(input) });
    return (await fetch(`${world.vendure.url}/job?${query}`)).json();
  }
  assert.equal(await job("createFulfillment", parcelOf(order, 1)), "Pending");
  assert.equal(await job("cancelOrder", { orderId: order.id, lines: firstLine(order, 1) }), "PaymentSettled");
  await world.expect(shoe, { on_hand: 4, committed: 1 });
});

test("an order on which Earmark fails holds up no other", async () => {
  const shoe = await world.variant(2);
  const [first, second] = [await world.holder(shoe), await world.holder(shoe)];
  wire.failing = new RegExp(`${first.order.code}-1/confirm`);
  for (const buyer of [first, second]) assert.equal(await buyer.pay(), "PaymentSettled");
  await world.reaches(second.order, "confirmed").finally(() => Object.assign(wire, { failing: undefined }));
  await world.expect(shoe, { committed: 2 });
});

test("nothing is lost while the url is wrong, and all is answered with not_found", async () => {
  const shoe = await world.variant(5);
  const order = await world.paidOrder(shoe, 2);
  await world.expect(shoe, { committed: 2 });
  wire.target = `${world.server.url}/v1`;
  await staff.ship(order, 1);
  await staff.edit(shoe, { stockOnHand: 9 });
  for (const _ of [1, 2]) (await wire.trap("answer", /GET \/v1\/items/)).pass();
  wire.target = world.server.url;
  await world.expect(shoe, { on_hand: 9, committed: 1 });
});

test("a cancelled order's units go back to the sale, and its buyer may buy again", async () => {
  const shoe = await world.variant(1);
  await world.sale(shoe, 1);
  const customer = { emailAddress: "again@example.com" };
  await staff.cancel(await world.paidOrder(shoe, 1, customer));
  await world.expect(shoe, { in_sales: 1 });
  await world.paidOrder(shoe, 1, customer);
});

for (const stock of [2, 6]) {
  test(`a cancelled fulfilment leaves the order its 2 units of ${stock}`, async () => {
    const shoe = await world.variant(stock);
    await world.sale(shoe, 2, { limit_per_buyer: 2 });
    const order = await world.paidOrder(shoe, 2);
    const parcel = await staff.ship(order, 2);
    await world.expect(shoe, { on_hand: stock - 2 });
    await staff.moveFulfillment(parcel, "Cancelled");
    await world.expect(shoe, { on_hand: stock, committed: 2 });
    await staff.ship(order, 2);
    await world.expect(shoe, { on_hand: stock - 2 });
  });
}

test("no buyer gets the units of a cancelled fulfilment on their way back to the order", async () => {
  const shoe = await world.variant(1);
  const rival = await world.cart(shoe);
  const order = await world.paidOrder(shoe);
  const parcel = await staff.ship(order, 1);
  await world.expect(shoe, { on_hand: 0 });
  const returning = wire.trap("answer", /returns$/);
  await staff.moveFulfillment(parcel, "Cancelled");
  const returned = await returning;
  assert.match(await rival.go(), /^unavailable: /);
  returned.pass();
  await world.expect(shoe, { on_hand: 1, committed: 1 });
  assert.match(await rival.go(), /^sold_out: /);
});

test("a modification takes only free units, and a dry run keeps none", async () => {
  const [small, large] = [await world.variant(3), await world.variant(1)];
  await world.sale(large, 1);
  const order = await world.paidOrder(small, 2);
  await world.holder(small);
  await staff.move(order, "Modifying");
  await assert.rejects(staff.modify(order, { adjustOrderLines: firstLine(order, 3) }), /sold_out: not enough/);

  const swap = { adjustOrderLines: firstLine(order, 1), addItems: [{ productVariantId: large.id, quantity: 1 }] };
  await staff.modify(order, { ...swap, dryRun: true });
  await world.reaches(order, "released", 2);
  await world.expect(small, { committed: 2, held: 1 });
  await staff.modify(order, swap);
  await world.expect(small, { committed: 1, held: 1, available: 1 });
  await world.expect(large, { committed: 1 });
  await staff.move(order, "PaymentSettled");
  await staff.cancel(order);
  await world.expect(large, { in_sales: 1 });
  await world.expect(small, { held: 1, available: 2 });
});

async function draftOf(variant) {
  const { id, code } = await staff.ask("mutation { createDraftOrder { id code } }");
  await staff.ask(`mutation {
    addItemToDraftOrder(orderId: ${id}, input: { productVariantId: ${variant.id}, quantity: 1 }) { __typename }
    setCustomerForDraftOrder(orderId: ${id}, customerId: 1) { __typename }
    setDraftOrderShippingMethod(orderId: ${id}, shippingMethodId: 1) { __typename } }`);
  return { id, code };
}

test("a deleted order gives up its place in a queue", async () => {
  const shoe = await world.variant(1);
  await world.sale(shoe, 1, { mode: "draw", draws_at: "2999-01-01T00:00Z" });
  const draft = await draftOf(shoe);
  await assert.rejects(staff.move(draft, "ArrangingPayment"), /queued: /);
  await staff.ask(`mutation { deleteDraftOrder(orderId: ${draft.id}) { result } }`);
  await world.reaches(draft, "released");
});

test("a draft order is held and paid like any other", async () => {
  const shoe = await world.variant(1);
  const rival = await world.holder(shoe);
  const { id } = await draftOf(shoe);
  await assert.rejects(staff.move({ id }, "ArrangingPayment"), /sold_out/);
  await staff.cancel(rival.order);
  await world.expect(shoe, { available: 1 });
  await staff.move({ id }, "ArrangingPayment");
  await world.expect(shoe, { held: 1 });
  await staff.change("addManualPaymentToOrder", "ManualPaymentInput", { orderId: id, method: "cash", metadata: {} });
  await world.expect(shoe, { committed: 1 });
});

test("a shipment that Earmark refuses is flagged, and holds up no other order", async () => {
  const shoe = await world.variant(1);
  const order = await world.paidOrder(shoe);
  await world.expect(shoe, { committed: 1 });
  const sending = wire.trap("request", /fulfillments$/);
  await staff.ship(order, 1);
  const shipment = await sending;
  await world.earmark.call("count_item", { path: { sku: shoe.sku }, body: { on_hand: 0 } });
  shipment.pass();
  await eventually(async () => assert.match((await staff.flagOf(order)).problem, /insufficient_stock/));
  await world.earmark.call("count_item", { path: { sku: shoe.sku }, body: { on_hand: 2 } });
  await eventually(async () => assert.equal((await staff.stockOf(shoe)).on_hand, 2));
  await world.reaches(await world.paidOrder(shoe), "confirmed");

  await sql(world.database, 'update earmark_task set "retryAt" = now() where "retryAt" is not null');
  await world.expect(shoe, { on_hand: 1, committed: 1 });
  assert.equal((await staff.flagOf(order)).problem, null);
});

test("an order that Earmark no longer has is restocked once when it is cancelled", async () => {
  const shoe = await world.variant(5);
  const order = await world.paidOrder(shoe, 2);
  await staff.ship(order, 2);
  await world.expect(shoe, { on_hand: 3 });
  // Retention takes a day at the least.
  wire.missing = `/v1/reservations/${order.code}-1`;
  await staff.cancel(order, 1);
  await world.expect(shoe, { on_hand: 4 });
  await staff.cancel(order);
  await world.expect(shoe, { on_hand: 5 });
});
