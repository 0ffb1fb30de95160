import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { test } from "node:test";
import { inspect } from "node:util";
import { Earmark, RefusedError } from "@earmark/client";
import { all, newShop, order, pass, proxy, url } from "./support.js";

const { earmark, key } = await newShop(100);

test("import and require give the same classes", () => {
  assert.equal(createRequire(import.meta.url)("@earmark/client").RefusedError, RefusedError);
});

test("the manual's first sale runs", () => {
  assert.equal(execFileSync(process.execPath, ["first-sale.js"], { encoding: "utf8" }), "paid\nlimit_reached\n");
});

test("a refusal is a value of tryCall, and an error of call", async () => {
  const tooMany = order("greedy", { lines: [{ sku: "SHOE", quantity: 500 }] });
  const { ok, refusal } = await earmark.tryCall("reserve", tooMany);
  assert.deepEqual([ok, refusal.code, refusal.lines[0].requested], [false, "sold_out", 500]);
  await assert.rejects(earmark.call("reserve", tooMany), { name: "RefusedError", refusal });
});

test("names stay text in paths, queries and keys", async () => {
  for (const sku of ["a/b", "../items", "50%", "%2e%2e", "a b+c", "鞋é👟", "a?b#c&d=e", "a,b", "...", "$&{sku}"]) {
    await earmark.call("put_item", { path: { sku } });
    await earmark.call("adjust_item", { path: { sku }, body: { delta: 2 }, idempotencyKey: sku });
    const [event] = await all(earmark.list("list_events", { query: { subject: sku, type: ["stock.adjusted"] } }));
    assert.deepEqual([event.data.sku, event.data.reference], [sku, sku]);
  }
});

test("what a URL or JSON would turn into another request is not sent", async (t) => {
  const { earmark, requests } = await proxy(t, key, []);
  for (const sku of [".", "..", "", undefined]) {
    await assert.rejects(earmark.call("get_item", { path: { sku } }), { name: "TypeError", message: /path.sku/ });
  }
  await assert.rejects(earmark.call("reserve", order("..")), /id cannot be "\.\."/);
  await assert.rejects(earmark.call("list_events", { query: { type: [] } }), /query.type is an empty list/);
  const sale = { path: { sale: "s" }, body: { limit_per_buyer: Number("two") } };
  await assert.rejects(earmark.call("put_sale", sale), /limit_per_buyer is NaN/);
  await assert.rejects(earmark.call("get_me", { timeoutMs: Infinity }), /timeoutMs must be/);
  await assert.rejects(earmark.call("list_items", { headers: { "if-none-match": "*" } }), /If-None-Match cannot/);
  await assert.rejects(earmark.call("refund", { path: { id: "o" }, lines: [] }), /a call takes no lines/);
  await assert.rejects(earmark.call("import_stock", { body: Buffer.from("sku") }), /body must be an object, or/);
  await assert.rejects(earmark.call("toString"), /there is no operation toString/);
  assert.equal(requests.length, 0);
});

test("metadata keeps every digit, there and back", async () => {
  const metadata = { user: 2n ** 63n - 1n, price: 19.99 };
  const first = await earmark.call("reserve", order("digits", { metadata }));
  const copy = await earmark.call("reserve", order("digits-copy", { metadata: first.metadata }));
  assert.deepEqual([String(copy.metadata.user), copy.metadata.price], ["9223372036854775807", 19.99]);
});

test("a list goes on over pages, and the feed's ends", async () => {
  const { earmark } = await newShop();
  const ids = ["a", "b", "c", "d", "e"];
  for (const id of ids) await earmark.call("reserve", order(id));
  const reservations = await all(earmark.list("list_reservations", { query: { limit: 2 } }));
  const events = await all(earmark.list("list_events", { query: { limit: 2, type: ["reservation.held"] } }));
  assert.deepEqual([reservations.map(({ id }) => id), events.map(({ subject }) => subject)], [ids, ids]);
});

test("a waiter hears when the unit comes back, after a poll that ended without it", async (t) => {
  const { earmark: direct, key } = await newShop(1);
  await direct.call("reserve", order("first"));
  const queued = await direct.call("reserve", order("second", { waitlist: true }));
  const { earmark } = await proxy(t, key, [
    (response) => response.writeHead(200, { "Content-Type": "application/json" }).end(JSON.stringify(queued)),
    (response, ask) => Promise.all([pass(response, ask), direct.call("release", { path: { id: "first" } })]),
  ]);
  assert.deepEqual([queued.state, (await earmark.waitInQueue("second")).state], ["queued", "held"]);
});

test("files go in and out, and a stream ends with its signal", async () => {
  await earmark.call("import_stock", { body: new Blob(["sku,quantity\nFILED,7\n"]) });
  assert.match(await (await earmark.call("export_stock")).text(), /FILED,,main,7/);
  for (const format of ["tsv", "xlsx"]) assert.ok((await earmark.call("export_stock", { query: { format } })).size);
  assert.match(await (await earmark.call("get_metrics")).text(), /earmark_/);

  const stop = new AbortController();
  const stream = await earmark.call("stream_events", { query: { subject: "FILED" }, signal: stop.signal });
  await assert.rejects(
    async () => {
      for await (const text of stream.pipeThrough(new TextDecoderStream())) if (text.includes("FILED")) stop.abort();
    },
    { name: "AbortError" },
  );
});

test("no error or client shows a secret", async () => {
  const shown = [new Earmark({ url, key: "secret-1" })];
  for (const settings of [
    { url, key: "secret-2" },
    { url, key: "secret\n3" },
    { url: "http://user:secret-4@127.0.0.1" },
    { url, key: "secret-5", timeoutMs: 1, fetch: () => Promise.reject(new Error("down")) },
  ]) {
    await assert.rejects(
      async () => new Earmark(settings).call("get_me"),
      (error) => shown.push(error) > 0,
    );
  }
  assert.doesNotMatch(inspect(shown, { depth: null, showHidden: true }), /secret/);
});
