import assert from "node:assert/strict";
import { test } from "node:test";
import { Buyer } from "./support/people.js";
import { eventually, sql } from "./support/processes.js";
import { World } from "./support/world.js";

const world = new World("checkout");
const { staff, wire } = world;
const shows = (variant, level) => eventually(async () => assert.equal(await new Buyer(world).sees(variant), level));

test("going to payment holds sale and ordinary lines together, and payment confirms them", async () => {
  const [shoe, socks] = [await world.variant(5), await world.variant(9)];
  const ebook = await staff.createVariant("", 0, { trackInventory: "FALSE" });
  const sale = await world.sale(shoe, 2);
  const buyer = await new Buyer(world).fill([
    [shoe, 1],
    [socks, 3],
    [ebook, 1],
  ]);
  assert.equal(await buyer.go(), "ArrangingPayment");
  const { lines } = await world.reservation(buyer.order);
  assert.deepEqual(
    lines.map((line) => [line.sku, line.quantity, line.sale]),
    [
      [shoe.sku, 1, sale],
      [socks.sku, 3, null],
    ],
  );
  assert.equal(await buyer.pay(), "PaymentSettled");
  await world.expect(shoe, { on_hand: 5, committed: 1, in_sales: 1 });
  await world.expect(socks, { on_hand: 9, committed: 3 });
  assert.equal(await buyer.sees(ebook), "IN_STOCK");
});

test("the last unit is one buyer's, who may change the cart and come back for it", async () => {
  const shoe = await world.variant(1, "L'ÉTÉ {42}/<b>?");
  const [second, first] = [await world.cart(shoe), await world.holder(shoe)];
  assert.equal(await second.go(), `sold_out: not enough of "L'ÉTÉ {42}/<b>?": 1 requested, 0 available`);
  await shows(shoe, "OUT_OF_STOCK");

  const releasing = wire.trap("request", /release$/);
  assert.equal(await first.go("AddingItems"), "AddingItems");
  const release = await releasing;
  const adjust = `adjustOrderLine(orderLineId: ${first.order.lines[0].id}, quantity: 1) { ... on Order { totalQuantity } }`;
  assert.deepEqual(await first.ask(`mutation { ${adjust} }`), { totalQuantity: 1 });
  release.drop();
  assert.equal(await first.go(), "ArrangingPayment");
  assert.equal((await world.reservation(first.order, 1)).state, "released");
  assert.equal((await world.reservation(first.order, 2)).state, "held");

  await first.go("Cancelled");
  await world.expect(shoe, { available: 1 });
  await shows(shoe, "LOW_STOCK");
  assert.equal(await second.go(), "ArrangingPayment");
});

test("a variant's availability is read once a second, however many look", async () => {
  const shoe = await world.variant(1, "WATCHED");
  const [before, started] = [wire.seen.length, performance.now()];
  const levels = await Promise.all(Array.from({ length: 20 }, () => new Buyer(world).sees(shoe)));
  const seconds = Math.ceil((performance.now() - started) / 1000) + 1;
  assert.deepEqual(new Set(levels), new Set(["LOW_STOCK"]));
  const reads = wire.seen.slice(before).filter((line) => line.includes("sku=WATCHED"));
  assert.ok(reads.length >= 1 && reads.length <= seconds, `${reads.length} reads in ${seconds} s`);
});

test("a limit counts a guest by e-mail address and identities, also after a change of customer", async () => {
  const shoe = await world.variant(9);
  await world.sale(shoe, 5);
  const known = { emailAddress: "known@example.com", phoneNumber: "555" };
  await world.paidOrder(shoe, 1, known);
  assert.match(await (await world.cart(shoe, 1, { emailAddress: "Known@example.com" })).go(), /^limit_reached: /);
  assert.match(await (await world.cart(shoe, 1, { phoneNumber: "555" })).go(), /^limit_reached: /);

  const turncoat = await world.holder(shoe);
  await turncoat.become(known);
  assert.match(await turncoat.pay(), /^limit_reached: /);
  assert.equal(world.charges(turncoat.order), 0);
  await world.expect(shoe, { committed: 1, in_sales: 4 });
});

test("a sale that is sold out or paused keeps its SKU, until it ends", async () => {
  const shoe = await world.variant(5);
  const path = { sale: await world.sale(shoe, 1) };
  await world.paidOrder(shoe);
  const buyer = await world.cart(shoe);
  assert.match(await buyer.go(), /^sold_out: /);
  await shows(shoe, "OUT_OF_STOCK");
  await world.earmark.call("pause_sale", { path });
  assert.match(await buyer.go(), /^sale_paused: /);
  await world.earmark.call("end_sale", { path });
  assert.equal(await buyer.go(), "ArrangingPayment");
});

test("before a sale starts, ordinary stock is sold, and a presale takes the order's code", async () => {
  const shoe = await world.variant(3);
  const terms = { starts_at: "2999-01-01T00:00Z", presale_at: new Date().toISOString() };
  const sale = await world.sale(shoe, 2, terms);
  await world.earmark.call("create_codes", { path: { sale }, body: { codes: ["FRIEND"] } });
  assert.equal((await world.reservation(await world.paidOrder(shoe))).lines[0].sale, null);

  const buyer = await world.cart(shoe);
  const enter = (code) =>
    buyer.ask(`mutation { setOrderCustomFields(input: { customFields: { earmarkCode: "${code}" } }) { __typename } }`);
  assert.match(await buyer.go(), /^sale_not_started: /);
  await enter("guess");
  assert.match(await buyer.go(), /^code_invalid: /);
  await enter("friend");
  assert.equal(await buyer.go(), "ArrangingPayment");
  assert.equal((await world.reservation(buyer.order)).lines[0].sale, sale);
});

test("in a draw and its queue, asking again keeps the place, and the winner's other lines are added", async () => {
  const [shoe, socks] = [await world.variant(1), await world.variant(5)];
  const path = { sale: await world.sale(shoe, 1, { mode: "draw", draws_at: "2999-01-01T00:00Z" }) };
  const winner = await new Buyer(world).fill([
    [socks, 2],
    [shoe, 1],
  ]);
  assert.match(await winner.go(), /^queued: you are number 1 /);
  assert.match(await winner.go(), /^queued: you are number 1 /);
  await world.earmark.call("put_sale", { path, body: { draws_at: new Date().toISOString() } });
  await world.reaches(winner.order, "held");
  const latecomer = await world.cart(shoe);
  assert.match(await latecomer.go(), /^queued: /);

  assert.equal(await winner.go(), "ArrangingPayment");
  assert.equal(await winner.pay(), "PaymentSettled");
  await world.expect(socks, { committed: 2 });
  await world.reaches(latecomer.order, "rejected");
  assert.match(await latecomer.go(), /^sold_out: /);
});

test("nobody is charged for a hold that has lapsed", async () => {
  const shoe = await world.variant(1);
  const path = { sale: await world.sale(shoe, 1, { hold_seconds: 1 }) };
  const slow = await world.holder(shoe);
  await world.reaches(slow.order, "expired");
  await world.earmark.call("put_sale", { path, body: { hold_seconds: 100 } });
  const quick = await world.holder(shoe);
  assert.match(await slow.pay(), /^sold_out: /);
  assert.equal(world.charges(slow.order), 0);

  await quick.go("AddingItems");
  await world.reaches(quick.order, "released");
  const charging = wire.trap("request", /charge/);
  const paying = slow.pay();
  const charge = await charging;
  const hold = await world.reservation(slow.order, 2);
  assert.ok(Date.parse(hold.expires_at) - Date.parse(hold.created_at) >= 300_000, "it is extended for the charge");
  charge.pass();
  assert.equal(await paying, "PaymentSettled");
  await world.expect(shoe, { committed: 1 });
});

test("declined payments extend a hold once, and then it must be taken afresh", async () => {
  const shoe = await world.variant(1);
  await world.sale(shoe, 1, { hold_seconds: 100, holds_per_buyer: 1 });
  const buyer = await world.holder(shoe);
  assert.equal(await buyer.pay({ state: "Declined" }), "PAYMENT_DECLINED_ERROR");
  await sql(world.database, `update earmark_order set "expiresAt" = now() where code = '${buyer.order.code}'`);
  assert.match(await buyer.pay(), /^limit_reached: /);
  await world.expect(shoe, { in_sales: 1 });
});

test("a provider's late payment is confirmed while the units last, and is otherwise flagged", async () => {
  const shoe = await world.variant(1);
  await world.sale(shoe, 1, { hold_seconds: 1 });
  const late = [];
  while (late.length < 3) {
    late.push(await world.holder(shoe));
    await world.reaches(late.at(-1).order, "expired");
  }
  for (const buyer of late) assert.equal(await buyer.payElsewhere(), "PaymentSettled");
  await world.expect(shoe, { committed: 1 });
  const [lucky, refunded, served] = late.map((buyer) => buyer.order);
  assert.deepEqual(await staff.flagOf(lucky), { problem: null, notes: [] });
  const { problem, notes } = await staff.flagOf(refunded);
  assert.match(problem, new RegExp(`^Paid, but Earmark has not set aside 1 × "${shoe.sku}" \\(expired: `));
  assert.deepEqual(notes, [problem]);
  await assert.rejects(staff.ship(refunded, 1), /flagged: Paid, but/);

  await staff.edit(shoe, { stockOnHand: 3 });
  await staff.cancel(refunded);
  await staff.move(served, "Modifying");
  await staff.move(served, "PaymentSettled");
  await world.expect(shoe, { on_hand: 3, committed: 2, available: 1 });
  for (const order of [refunded, served]) assert.equal((await staff.flagOf(order)).problem, null);
  await staff.ship(served, 1);
  await world.expect(shoe, { on_hand: 2, committed: 1 });
  assert.deepEqual((await world.earmark.call("list_unmatched_payments", { query: { settled: false } })).data, []);
});

test("no newcomer gets the units of a lapsed hold that is paid for and yet to be confirmed", async () => {
  const shoe = await world.variant(1);
  await world.sale(shoe, 1, { hold_seconds: 1 });
  const [newcomer, late] = [await world.cart(shoe), await world.holder(shoe)];
  await world.reaches(late.order, "expired");
  const confirming = wire.trap("request", /confirm$/);
  assert.equal(await late.payElsewhere(), "PaymentSettled");
  const confirm = await confirming;
  assert.match(await newcomer.go().finally(confirm.pass), /^unavailable: /);
  await world.expect(shoe, { committed: 1 });
  assert.match(await newcomer.go(), /^sold_out: /);
});

test("a provider's payment for a cart that cannot be held is kept and flagged, and never shipped", async () => {
  const shoe = await world.variant(3);
  await world.sale(shoe, 3);
  const greedy = await world.cart(shoe, 2);
  wire.failing = new RegExp(`/${greedy.order.code}-1`);
  assert.equal(await greedy.payElsewhere(), "PaymentSettled");
  const shipping = staff.ship(greedy.order, 2).finally(() => Object.assign(wire, { failing: undefined }));
  await assert.rejects(shipping, /unconfirmed: /);
  await world.expect(shoe, { in_sales: 3 });
  assert.match((await staff.flagOf(greedy.order)).problem, /limit_reached/);
});

test("of two requests at once for an order, one holds and one charges", async () => {
  const shoe = await world.variant(5);
  const buyer = await world.cart(shoe);
  for (const [pattern, step, state] of [
    [/POST \/v1\/reservations$/, () => buyer.go(), "ArrangingPayment"],
    [/charge/, () => buyer.pay(), "PaymentSettled"],
  ]) {
    const reaching = wire.trap("request", pattern);
    const first = step();
    const reached = await reaching;
    const second = step();
    await world.isBlocked();
    reached.pass();
    assert.equal(await first, state);
    assert.match(await second, /^order_changed: /);
  }
  assert.equal(world.charges(buyer.order), 1);
  await world.expect(shoe, { committed: 1, available: 4 });
});

test("a declined and a partial payment leave the hold, and an authorized one confirms it", async () => {
  const shoe = await world.variant(2);
  const buyer = await world.holder(shoe);
  assert.equal(await buyer.pay({ state: "Declined" }), "PAYMENT_DECLINED_ERROR");
  assert.equal(await buyer.pay({ part: 0.5 }), "ArrangingPayment");
  await world.expect(shoe, { held: 1 });
  assert.equal(await buyer.pay({ state: "Authorized" }), "PaymentAuthorized");
  await world.expect(shoe, { committed: 1 });
});

test("a variant in another channel draws on the same stock", async () => {
  const shoe = await world.variant(1);
  const zones = { defaultTaxZoneId: 1, defaultShippingZoneId: 1, defaultLanguageCode: "en", currencyCode: "USD" };
  const input = { code: "outlet", token: "outlet", pricesIncludeTax: false, ...zones };
  const { id: channelId } = await staff.change("createChannel", "CreateChannelInput", input, "... on Channel { id }");
  for (const [kind, ids] of [
    ["StockLocations", { stockLocationIds: [1] }],
    ["ShippingMethods", { shippingMethodIds: [1] }],
    ["ProductVariants", { productVariantIds: [shoe.id] }],
  ]) {
    await staff.change(`assign${kind}ToChannel`, `Assign${kind}ToChannelInput`, { channelId, ...ids }, "id");
  }
  const buyer = new Buyer(world);
  buyer.headers["vendure-token"] = "outlet";
  await buyer.fill([[shoe, 1]]);
  assert.equal(await buyer.go(), "ArrangingPayment");
  assert.match(await (await world.cart(shoe)).go(), /^sold_out: /);
  await buyer.go("AddingItems");
  await world.expect(shoe, { available: 1 });
});
