import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { listen, newShop, url } from "./support.js";

const imports = {
  "@earmark/client": "/node_modules/@earmark/client/dist/esm/index.js",
  "lossless-json": "/node_modules/lossless-json/lib/esm/index.js",
  standardwebhooks: "/node_modules/standardwebhooks/dist/index.mjs",
};

/** It runs in the page. */
async function buy(url, token) {
  const { Earmark } = await import("@earmark/client");
  const earmark = new Earmark({ url, key: async () => token });
  const body = { lines: [{ sku: "SHOE" }] };
  const queued = await earmark.call("reserve", { body });
  const held = await earmark.waitInQueue(queued.id);
  const { refusal } = await earmark.tryCall("reserve", { body });
  return [queued.state, held.state, refusal.code];
}

test("a page of another origin queues, and gets its unit", async (t) => {
  const { earmark } = await newShop();
  const sale = { items: [{ sku: "SHOE", quantity: 5 }], mode: "queue" };
  await earmark.call("put_sale", { path: { sale: "drop" }, body: sale });
  const { token } = await earmark.call("create_buyer_token", { body: { buyer: "ann", sale: "drop" } });
  const html = `<script type="importmap">${JSON.stringify({ imports })}</script>
    <script>(${buy})("${url}", "${token}").catch(String)
      .then((result) => fetch("/result", { method: "POST", body: JSON.stringify(result) }))</script>`;

  const results = new EventTarget();
  const site = await listen(t, async (request, response) => {
    if (request.method === "POST") results.dispatchEvent(new CustomEvent("result", { detail: await json(request) }));
    const isScript = request.url.startsWith("/node_modules/");
    response.setHeader("Content-Type", isScript ? "text/javascript" : "text/html");
    response.end(isScript ? await readFile(`.${request.url}`) : html);
  });

  const profile = await mkdtemp(join(tmpdir(), "earmark-chromium-"));
  const flags = ["headless", "disable-gpu", "no-first-run", "no-proxy-server", "disable-background-networking"];
  flags.push("disable-component-update", "disable-sync", "disable-quic", `user-data-dir=${profile}`);
  flags.push(`host-resolver-rules=MAP shop.test ${new URL(site).host}, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`);
  if (process.getuid() === 0) flags.push("no-sandbox");
  const chromium = spawn("chromium", [...flags.map((flag) => `--${flag}`), "http://shop.test/"], { stdio: "ignore" });
  const exit = once(chromium, "exit");
  t.after(async () => {
    chromium.kill();
    await exit;
    await rm(profile, { recursive: true, maxRetries: 10 });
  });

  const [{ detail }] = await Promise.race([once(results, "result"), exit.then(() => assert.fail("Chromium ended"))]);
  assert.deepEqual(detail, ["queued", "held", "limit_reached"]);
});
