import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, stop } from "./support/processes.js";
import { World } from "./support/world.js";

const world = new World("crashes", { timeoutMs: 10_000 });
const { staff, wire } = world;

/** As a storefront would, since a loaded machine can outlast the short timeout. */
const insist = (step, state) => eventually(async () => assert.equal(await step(), state));

async function holder(variant) {
  const buyer = await world.cart(variant);
  await insist(() => buyer.go(), "ArrangingPayment");
  return buyer;
}

test("Earmark is killed in mid-checkout: checkout closes, and all that was paid or edited arrives later", async () => {
  const [shoe, brief] = [await world.variant(10), await world.variant(1)];
  const ebook = await staff.createVariant("EBOOK", 0, { trackInventory: "FALSE" });
  await world.sale(brief, 1, { hold_seconds: 1 });
  const [charged, waiting, leaving, lapsed] = await Promise.all([shoe, shoe, shoe, brief].map(holder));
  const [unanswered, unheld] = [await world.cart(shoe), await world.cart(shoe)];
  await world.reaches(lapsed.order, "expired");

  const [charging, reserving] = [wire.trap("request", /charge/), wire.trap("answer", /POST \/v1\/reservations$/)];
  const paying = charged.pay();
  const charge = await charging;
  const going = unanswered.go();
  const answer = await reserving;
  await stop(world.server.child);
  answer.drop();
  charge.pass();
  assert.equal(await paying, "PaymentSettled");
  assert.match(await going, /^unavailable: stock cannot be checked just now/);

  assert.match(await waiting.pay(), /^unavailable: /);
  assert.equal(world.charges(waiting.order), 0);
  assert.equal(await leaving.go("AddingItems"), "AddingItems");
  assert.equal(await leaving.sees(shoe), "IN_STOCK");
  for (const buyer of [unheld, lapsed]) assert.equal(await buyer.payElsewhere(), "PaymentSettled");
  await assert.rejects(staff.ship(lapsed.order, 1), /unconfirmed: /);
  await world.paidOrder(ebook);
  await staff.ship(charged.order, 1);
  await staff.edit(shoe, { stockOnHand: 20 });

  await world.startEarmark();
  await world.expect(shoe, { on_hand: 20, committed: 1, held: 1 });
  await world.expect(brief, { committed: 1 });
  assert.equal((await world.reservation(unanswered.order)).state, "released");
  await insist(() => waiting.pay(), "PaymentSettled");
  await world.expect(shoe, { on_hand: 20, committed: 2 });
});

test("Vendure is killed in mid-checkout: a worker confirms what it had committed, and releases what it had not", async () => {
  const shoe = await world.variant(3);
  const [paid, charged, unanswered] = [await holder(shoe), await holder(shoe), await world.cart(shoe)];
  wire.barred = /confirm$/;
  await insist(() => paid.pay(), "PaymentSettled");
  const traps = [];
  for (const [stage, pattern, step] of [
    ["request", /charge/, () => charged.pay()],
    ["answer", /POST \/v1\/reservations$/, () => unanswered.go()],
  ]) {
    const trap = wire.trap(stage, pattern);
    step().catch(() => {});
    traps.push(await trap);
  }
  await stop(world.vendure.child);
  for (const trap of traps) trap.drop();
  wire.barred = undefined;
  for (const { order } of [paid, charged, unanswered]) assert.equal((await world.reservation(order)).state, "held");

  const worker = await world.startVendure(world.options, true);
  await world.reaches(paid.order, "confirmed");
  await world.reaches(unanswered.order, "released");
  await world.startVendure();
  await world.expect(shoe, { committed: 1, held: 1, available: 1 });
  assert.equal(await charged.payElsewhere(), "PaymentSettled");
  await insist(() => unanswered.go(), "ArrangingPayment");
  await insist(() => unanswered.pay(), "PaymentSettled");
  await world.expect(shoe, { committed: 3 });
  await stop(worker.child, "SIGTERM");
});
