import assert from "node:assert/strict";
import { test } from "node:test";
import { cutAnswer, dropAnswer, newShop, order, page, problem, proxy } from "./support.js";

const { earmark: direct, key } = await newShop(100);
const unknown = (message) => ({ name: "UnknownOutcomeError", message });
const later = { "Retry-After": "3600" };

test("a write whose answers are lost takes effect once", async (t) => {
  const { earmark, requests } = await proxy(t, key, [dropAnswer, cutAnswer, page(502), problem(503, "busy")]);
  const { data, replayed } = await earmark.tryCall("adjust_item", { path: { sku: "SHOE" }, body: { delta: 5 } });
  assert.deepEqual([data.on_hand, replayed, requests.length], [105, true, 5]);
});

test("a reservation without an id is held once, and another call holds another", async (t) => {
  const { earmark } = await proxy(t, key, [dropAnswer]);
  for (const _ of [1, 2]) await earmark.call("reserve", order(undefined, { buyer: "ann" }));
  assert.equal((await direct.call("list_reservations", { query: { buyer: "ann" } })).data.length, 2);
});

test("a connection that hangs is given up for another", async (t) => {
  const { earmark, requests } = await proxy(t, key, [() => {}], { timeoutMs: 5000 });
  assert.equal((await earmark.call("get_me")).role, "admin");
  assert.equal(requests.length, 2);
});

test("a long poll that is sent again gets its whole wait", async (t) => {
  const { earmark } = await proxy(t, key, [() => {}], { timeoutMs: 4000 });
  assert.deepEqual((await earmark.call("list_events", { query: { subject: "quiet", wait: 2 } })).data, []);
});

test("Retry-After is waited out", async (t) => {
  const { earmark, requests } = await proxy(t, key, [problem(429, "rate_limited", { "Retry-After": "1" })]);
  await earmark.call("get_me");
  assert.ok(requests[1].at - requests[0].at >= 1000);
});

test("an unknown outcome has the key under which to try again", async (t) => {
  const { earmark } = await proxy(t, key, [dropAnswer, problem(503, "busy", later)]);
  const request = order(undefined, { buyer: "bob" });
  const error = await earmark.tryCall("reserve", request).catch((error) => error);
  assert.match(String(error), /UnknownOutcomeError: reserve .* 2 attempt.*busy/);
  assert.ok((await direct.tryCall("reserve", { ...request, idempotencyKey: error.idempotencyKey })).replayed);
});

test("being turned away is a refusal only where no earlier attempt may have written", async (t) => {
  for (const [status, code] of [
    [429, "rate_limited"],
    [401, "unauthorized"],
  ]) {
    const turnAway = problem(status, code, later);
    const { earmark } = await proxy(t, key, [turnAway, dropAnswer, turnAway]);
    assert.equal((await earmark.tryCall("reserve", order(code))).refusal.code, code);
    await assert.rejects(earmark.tryCall("reserve", order(code)), unknown(new RegExp(code)));
  }
});

test("a token that cannot be renewed does not hide that a write may have arrived", async (t) => {
  const keys = [key];
  const { earmark } = await proxy(t, async () => keys.pop() ?? assert.fail("signed out"), [dropAnswer]);
  await assert.rejects(earmark.call("reserve", order("renewed")), unknown(/signed out/));
  await assert.rejects(earmark.call("reserve", order("renewed")), { message: "signed out" });
});

test("a token that never comes does not outlast the timeout or the signal", { timeout: 10_000 }, async (t) => {
  const { earmark } = await proxy(t, () => new Promise(() => {}), []);
  await assert.rejects(earmark.call("get_me", { timeoutMs: 50 }), /key did not come in time/);
  await assert.rejects(earmark.call("get_me", { signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
});

test("what is not Earmark's answer is neither a yes nor a no", async (t) => {
  const faults = [page(200), page(404), page(301, { Location: "/v1/reservations" }), problem(500, "internal_error")];
  faults.push(page(200, { "Content-Type": "text/plain" }), (response) => response.end());
  const { earmark, requests } = await proxy(t, key, [...faults]);
  for (const _ of faults) await assert.rejects(earmark.tryCall("reserve", order("odd")), unknown(/after 1 attempt/));
  assert.equal(requests.length, faults.length);
});

test("a later server's code is a refusal", async (t) => {
  const { earmark } = await proxy(t, key, [problem(409, "too_popular")]);
  assert.equal((await earmark.tryCall("reserve", order("later"))).refusal.code, "too_popular");
});

test("the deadline ends a call that nobody answers", async (t) => {
  const { earmark } = await proxy(
    t,
    key,
    Array(9).fill(() => {}),
    { timeoutMs: 300 },
  );
  await assert.rejects(earmark.call("get_me"), unknown(/no answer in time/));
});

test("a last attempt that runs out of time hides no earlier failure", async (t) => {
  const { earmark } = await proxy(t, key, [problem(503, "busy"), () => {}, () => {}], { timeoutMs: 8000 });
  await assert.rejects(earmark.call("get_me"), unknown(/before that, busy/));
});

test("a signal ends a call, in flight or between attempts", async (t) => {
  for (const fault of [() => {}, problem(503, "busy", later)]) {
    const stop = new AbortController();
    const answerThenStop = (response) => {
      fault(response);
      setTimeout(() => stop.abort(new Error("the buyer left")), 50);
    };
    const { earmark, requests } = await proxy(t, key, [answerThenStop], { timeoutMs: 86_400_000 });
    await assert.rejects(earmark.call("get_me", { signal: stop.signal }), { message: "the buyer left" });
    assert.equal(requests.length, 1);
  }
});
