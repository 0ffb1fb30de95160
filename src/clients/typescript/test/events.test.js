import assert from "node:assert/strict";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import { verifyWebhook, WebhookVerificationError } from "@earmark/client";
import { command, dropAnswer, listen, newShop, order, page, pass, problem, proxy } from "./support.js";

const path = { name: "erp" };
const types = ["reservation.held"];

async function shopWithOrders(...ids) {
  const shop = await newShop();
  await shop.earmark.call("put_consumer", { path });
  for (const id of ids) await shop.earmark.call("reserve", order(id));
  return shop;
}

const unread = async (earmark) =>
  (await earmark.call("read_consumer", { path, query: { type: types } })).data.map(({ subject }) => subject);

test("a follower passes only what was handled, and stops after the event in hand", async () => {
  const { earmark } = await shopWithOrders("a", "b", "c", "d");
  const [stop, seen] = [new AbortController(), []];
  const handle = async ({ subject }) => {
    if (seen.push(subject) === 2) throw new TypeError("the handler's own");
    if (subject === "c") stop.abort();
  };
  const onError = async (_, event) => seen.push({ failed: event.subject, unread: await unread(earmark) });
  await earmark.follow("erp", handle, { types, signal: stop.signal, onError });
  assert.deepEqual(seen, ["a", "b", { failed: "b", unread: ["b", "c", "d"] }, "b", "c"]);
  assert.deepEqual(await unread(earmark), ["d"]);
});

test("a follower outlasts an outage and a restore, and moves past filtered events", async (t) => {
  const { earmark: direct, key } = await shopWithOrders("a");
  await direct.call("release", { path: { id: "a" } });
  const [stop, seen] = [new AbortController(), []];
  const faults = [page(500), pass, problem(410, "events_lost"), pass, dropAnswer, pass, () => stop.abort()];
  const { earmark } = await proxy(t, key, faults);
  const onError = (error) => seen.push(error.name);
  await earmark.follow("erp", ({ subject }) => seen.push(subject), { types, signal: stop.signal, onError });
  assert.deepEqual(seen, ["UnknownOutcomeError", "a", "a"]);
  assert.equal((await direct.call("get_consumer", { path })).lag, 0);
});

test("a follower that cannot acknowledge backs off, and does not blame the event", async (t) => {
  const { key } = await shopWithOrders("a", "b");
  const rounds = Array(5).fill([pass, page(500)]);
  const { earmark, requests } = await proxy(t, key, [...rounds.flat(), pass, problem(403, "forbidden")]);
  const handle = ({ subject }) => assert.equal(subject, "a");
  const onError = (_, event) => assert.equal(event, undefined);
  await assert.rejects(earmark.follow("erp", handle, { types, onError }), /forbidden/);
  assert.ok(requests[10].at - requests[9].at >= 800);
});

test("a follower does not skip a gap", async () => {
  const { earmark, shop } = await shopWithOrders("a");
  assert.deepEqual(await unread(earmark), ["a"]);
  await command("psql", "-c", `delete from earmark_core.events where shop = '${shop}'`);
  await assert.rejects(earmark.follow("erp", assert.fail), /events_pruned/);
  await assert.rejects(earmark.follow("nobody", assert.fail), /not_found/);
});

test("a delivery is verified, alone or as a batch, and a changed one is not", async (t) => {
  const { earmark } = await shopWithOrders("订单");
  for (const batch_size of [undefined, 10]) {
    let deliver;
    const delivery = new Promise((resolve) => {
      deliver = resolve;
    });
    const url = await listen(t, async (request, response) => {
      deliver([await buffer(request), request.headers]);
      response.end();
    });
    const webhook = { body: { url, types, batch_size, after: 0 } };
    await assert.rejects(earmark.call("create_webhook", webhook), /needs an idempotencyKey/);
    const { secret } = await earmark.call("create_webhook", { ...webhook, idempotencyKey: url });
    const [body, headers] = await delivery;
    assert.equal(verifyWebhook(secret, body, headers)[0].subject, "订单");
    assert.equal(verifyWebhook(secret, String(body), new Headers(headers)).length, 1);
    assert.equal(verifyWebhook(secret, await new Response(body).arrayBuffer(), headers).length, 1);
    assert.throws(() => verifyWebhook(secret, `${body} `, headers), WebhookVerificationError);
    assert.throws(() => verifyWebhook(secret, body, {}), WebhookVerificationError);
    assert.throws(() => verifyWebhook(secret, JSON.parse(body), headers), /not parsed JSON/);
  }
});

test("creating a webhook at every start makes one", async (t) => {
  const { earmark } = await proxy(t, (await newShop()).key, [dropAnswer]);
  const body = { url: await listen(t, (_, response) => response.end()) };
  for (const _ of [1, 2]) assert.match((await earmark.call("create_webhook", { body })).secret, /^whsec_/);
  assert.equal((await earmark.call("list_webhooks")).data.length, 1);
});
