// The same 200 carts race for 20 units, first in Vendure alone and then with the plugin.

import assert from "node:assert/strict";
import { test } from "node:test";
import { sql, stop } from "./support/processes.js";
import { World } from "./support/world.js";

const [BUYERS, UNITS] = [200, 20];
const world = new World("race", null);
const buyers = [];
let shoe;

function tally(outcomes) {
  const counts = {};
  for (const outcome of outcomes) counts[outcome] = (counts[outcome] ?? 0) + 1;
  return counts;
}

/** All go to payment at once, and each who gets there pays at once. */
async function race(t) {
  const started = performance.now();
  const outcomes = await Promise.all(
    buyers.map(async (buyer) => {
      const state = await buyer.go();
      return state === "ArrangingPayment" ? buyer.pay() : state.split(":")[0];
    }),
  );
  t.diagnostic(`${JSON.stringify(tally(outcomes))} in ${Math.round(performance.now() - started)} ms`);
  return tally(outcomes);
}

async function ordersIn(state) {
  const { items } = await world.staff.ask(
    `{ orders(options: { filter: { state: { eq: "${state}" } } }) { items { code } } }`,
  );
  return items.map(({ code }) => code).sort();
}

test("Vendure alone sells more than it has", async (t) => {
  shoe = await world.staff.createVariant("SHOE", UNITS);
  while (buyers.length < BUYERS) buyers.push(...(await Promise.all([1, 2, 3, 4].map(() => world.cart(shoe)))));
  await stop(world.vendure.child);
  await sql("earmark", "create database race_again template race");
  await world.startVendure();

  const outcomes = await race(t);
  t.diagnostic(`Vendure's stock: ${JSON.stringify(await world.staff.stockOf(shoe))}`);
  assert.ok(outcomes.PaymentSettled > UNITS);
  await stop(world.vendure.child);
});

test("with Earmark, two servers sell exactly what there is, and strand nothing", async (t) => {
  world.database = "race_again";
  const servers = await Promise.all([1, 2].map(() => world.startVendure({ timeoutMs: 60_000 })));
  for (const [n, buyer] of buyers.entries()) buyer.server = servers[n % 2];
  await world.expect(shoe, { on_hand: UNITS });
  const sale = await world.sale(shoe, UNITS);
  const charges = world.wire.count(/charge/);

  assert.deepEqual(await race(t), { PaymentSettled: UNITS, sold_out: BUYERS - UNITS });
  await world.expect(shoe, { on_hand: UNITS, committed: UNITS, available: 0, in_sales: 0 });
  assert.equal(world.wire.count(/charge/) - charges, UNITS);
  assert.deepEqual(await ordersIn("ArrangingPayment"), []);
  const { data } = await world.earmark.call("list_reservations", { query: { sale } });
  assert.deepEqual(data.map(({ metadata }) => metadata.vendure_order).sort(), await ordersIn("PaymentSettled"));
});
