import assert from "node:assert/strict";
import { test } from "node:test";
import { Buyer } from "./support/people.js";
import { connect, sql, stop } from "./support/processes.js";
import { World } from "./support/world.js";

const world = new World("stock", null);
const { staff, wire } = world;
const adjust = (sku, delta, location) =>
  world.earmark.call("adjust_item", { path: { sku }, body: { delta, location } });

test("the first sync brings stock and unshipped orders over, even if it is cut short or repeated", async () => {
  const [shoe, known, blank, twin] = [
    await staff.createVariant("SHOE", 10),
    await staff.createVariant("KNOWN", 3),
    await staff.createVariant("", 3),
    await staff.createVariant("SHOE", 4),
  ];
  const [oversold, socks] = [await staff.createVariant("OVERSOLD", 1), await staff.createVariant("SOCKS", 5)];
  const [partly, shipped] = [await world.paidOrder(shoe, 3), await world.paidOrder(shoe, 2)];
  await staff.ship(partly, 1);
  await staff.ship(shipped, 2);
  const paying = await world.holder(shoe);
  const mixed = [oversold, socks].map((variant) => [variant, 1]);
  const both = [await new Buyer(world).fill(mixed), await new Buyer(world).fill(mixed)];
  for (const buyer of both) await buyer.go();
  for (const buyer of both) await buyer.pay();
  const newcomer = await world.cart(shoe);
  await world.earmark.call("put_item", { path: { sku: "KNOWN" } });
  await adjust("KNOWN", 8);

  await stop(world.vendure.child);
  const adopting = wire.trap("answer", /adoptions$/);
  await world.startVendure({ timeoutMs: 60_000 });
  const adopted = await adopting;
  assert.match(await newcomer.go(), /^unavailable: /, "nothing is sold before the paid orders have their units");
  assert.match(world.vendure.log, new RegExp(`Variant ${twin.id} cannot be sold: another variant has the SKU "SHOE"`));
  await stop(world.vendure.child);
  adopted.drop();
  await world.startVendure();
  await world.expect(shoe, { on_hand: 7, committed: 2 });
  await world.expect(known, { on_hand: 8 });
  await world.expect(oversold, { on_hand: 1, committed: 1 });
  await world.expect(socks, { on_hand: 5, committed: 2 });
  assert.equal((await staff.flagOf(both[0].order)).problem, null);
  assert.match((await staff.flagOf(both[1].order)).problem, /aside 1 × "OVERSOLD" \(sold_out/);

  assert.equal(await paying.pay(), "PaymentSettled");
  await staff.ship(partly, 1);
  await staff.cancel(shipped, 1);
  await world.expect(shoe, { on_hand: 7, committed: 2 });
  await sql(world.database, "truncate earmark_item, earmark_order, earmark_task");
  for (const variant of [blank, twin]) assert.match(await (await world.cart(variant)).go(), /^unknown_item: /);
  await staff.edit(twin, { sku: "TWIN" });
  await world.expect({ ...twin, sku: "TWIN" }, { on_hand: 4 });
  await world.expect(shoe, { on_hand: 7, committed: 2 });
  await staff.cancel(partly);
  await world.expect(shoe, { on_hand: 9, committed: 1 });
});

test("an edit in Vendure is kept beside sales and changes in Earmark that it has not seen", async () => {
  const shoe = await world.variant(10);
  const order = await world.paidOrder(shoe, 3);
  await world.expect(shoe, { committed: 3 });
  const sending = wire.trap("request", /fulfillments$/);
  await staff.ship(order, 1);
  const shipment = await sending;
  await adjust(shoe.sku, 100);
  await staff.edit(shoe, { stockOnHand: 14 });
  shipment.pass();
  await world.expect(shoe, { on_hand: 114, committed: 2 });
  await staff.edit(shoe, { stockLevels: [{ stockLocationId: 1, stockOnHand: 1 }] });
  await world.expect(shoe, { on_hand: 1, committed: 2, shortfall: 1 });
});

test("a copy of Earmark's figures does not overwrite an edit that came meanwhile", async () => {
  const shoe = await world.variant(10);
  const reading = wire.trap("answer", /GET \/v1\/items\?sku/);
  await adjust(shoe.sku, 5);
  const read = await reading;
  await staff.edit(shoe, { stockOnHand: 30 });
  const sending = wire.trap("request", /adjustments$/);
  read.pass();
  const adjustment = await sending;
  assert.equal((await staff.stockOf(shoe)).on_hand, 30);
  adjustment.pass();
  await world.expect(shoe, { on_hand: 35 });
});

test("an edit that is saved twice at once counts once", async () => {
  const shoe = await world.variant(10);
  const blocker = await connect(world.database);
  await blocker.query(`begin; select from stock_level where "productVariantId" = ${shoe.id} for update`);
  const saves = [1, 2].map(() => staff.edit(shoe, { stockOnHand: 15 }));
  await world.isBlocked(2).finally(() => blocker.end());
  await Promise.all(saves);
  await world.expect(shoe, { on_hand: 15 });
});

test("a variant that is deleted and made anew has its new stock, and the old one's orders keep theirs", async () => {
  const old = await world.variant(100);
  const order = await world.paidOrder(old, 2);
  await world.expect(old, { committed: 2, on_hand: 100 });
  await staff.ask(`mutation { deleteProductVariant(id: ${old.id}) { result } }`);
  const anew = await staff.createVariant(old.sku, 5);
  await world.expect(anew, { on_hand: 7, committed: 2, available: 5 });
  await staff.ship(order, 2);
  await world.expect(anew, { on_hand: 5 });
});

test("Vendure shows what changes in Earmark, over all of its locations", async () => {
  const shoe = await world.variant(2);
  await world.earmark.call("put_location", { path: { location: "north" } });
  await adjust(shoe.sku, 5, "north");
  await world.earmark.call("reserve", { body: { id: "till", buyer: "b", lines: [{ sku: shoe.sku }], confirm: true } });
  await world.expect(shoe, { on_hand: 7, committed: 1 });
  await staff.edit(shoe, { stockOnHand: 4 });
  await world.expect(shoe, { on_hand: 4, committed: 1, available: 3 });
});

test("a new SKU takes the stock along, unless the old one is in use", async () => {
  const shoe = await world.variant(5);
  const order = await world.paidOrder(shoe, 2);
  await assert.rejects(staff.edit(shoe, { sku: "NEW" }), /sku_in_use: /);
  await staff.ship(order, 2);
  await world.expect(shoe, { on_hand: 3 });
  await staff.edit(shoe, { sku: "NEW" });
  await world.expect({ ...shoe, sku: "NEW" }, { on_hand: 3 });
  await staff.cancel(order);
  await world.expect({ ...shoe, sku: "NEW" }, { on_hand: 5 });
  assert.equal((await world.earmark.call("get_item", { path: { sku: shoe.sku } })).on_hand, 0);
});

test("a variant that comes to be tracked brings its unshipped orders, which outlast the tracking", async () => {
  const shoe = await staff.createVariant("LATER", 5, { trackInventory: "FALSE" });
  const order = await world.paidOrder(shoe, 2);
  await staff.edit(shoe, { trackInventory: "TRUE" });
  await world.expect(shoe, { on_hand: 5, committed: 2 });
  await staff.edit(shoe, { trackInventory: "FALSE" });
  await world.paidOrder(shoe, 9);
  await staff.ship(order, 2);
  await world.expect(shoe, { on_hand: 3 });
});

test("a store that moves to an empty Earmark brings its stock and orders over again", async () => {
  const [shoe, edited] = [await world.variant(10), await world.variant(10)];
  const order = await world.paidOrder(shoe, 3);
  await staff.ship(order, 1);
  await world.expect(shoe, { on_hand: 9, committed: 2 });
  await world.createShop("moved");
  wire.barred = /./;
  await staff.edit(edited, { stockOnHand: 12 });
  Object.assign(wire, { key: world.key, barred: undefined }).cut();
  await world.expect(edited, { on_hand: 12 });
  await world.expect(shoe, { on_hand: 9, committed: 2 });
  await staff.cancel(order);
  await world.expect(shoe, { on_hand: 10 });
});

test("what Earmark could not follow is refused", async () => {
  const shoe = await world.variant(1);
  for (const sku of ["", " padded", "..", shoe.sku]) await assert.rejects(staff.createVariant(sku, 1), /invalid_sku: /);
  const location = staff.change("createStockLocation", "CreateStockLocationInput", { name: "Second" }, "id");
  await assert.rejects(location, /one stock location/);
  assert.equal((await staff.ask("{ stockLocations { totalItems } }")).totalItems, 1);

  await sql(world.database, "insert into stock_location (name, description) values ('Second', '')");
  await assert.rejects(world.startVendure(), /one stock location/);
});
