// A shop for each test, on the server of .ci/with-earmark, and a proxy that goes wrong on request.

import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { Earmark } from "@earmark/client";

export const url = process.env.EARMARK_URL;

export async function command(...words) {
  return (await promisify(execFile)(process.env.EARMARK_BINARY, words)).stdout;
}

/** It has `units` of SHOE. */
export async function newShop(units = 10) {
  const shop = randomUUID();
  await command("shops", "create", shop);
  const { key } = JSON.parse(await command("keys", "create", "--shop", shop, "--role", "admin", "--json"));
  const earmark = new Earmark({ url, key });
  await earmark.call("put_item", { path: { sku: "SHOE" } });
  await earmark.call("adjust_item", { path: { sku: "SHOE" }, body: { delta: units } });
  return { shop, key, earmark };
}

export const order = (id, more) => ({ body: { id, buyer: `buyer-of-${id}`, lines: [{ sku: "SHOE" }], ...more } });

export async function listen(t, handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Each request takes the next of `faults`, a function of the response and of a way to get Earmark's. */
export async function proxy(t, key, faults, settings) {
  const requests = [];
  const address = await listen(t, async (request, response) => {
    const { method, headers } = request;
    const body = await buffer(request);
    requests.push({ headers, at: performance.now() });
    const ask = async () => {
      const [answer] = await once(forward(url + request.url, { method, headers }).end(body), "response");
      return { status: answer.statusCode, headers: answer.headers, body: await buffer(answer) };
    };
    await (faults.shift() ?? pass)(response, ask);
  });
  return { requests, earmark: new Earmark({ url: address, key, ...settings }) };
}

export async function pass(response, ask) {
  const { status, headers, body } = await ask();
  response.writeHead(status, headers).end(body);
}

export async function dropAnswer(response, ask) {
  await ask();
  response.destroy();
}

export async function cutAnswer(response, ask) {
  const { status, headers, body } = await ask();
  response.writeHead(status, headers).write(body.subarray(0, 10), () => response.destroy());
}

export const page =
  (status, headers = {}) =>
  (response) =>
    response.writeHead(status, { "Content-Type": "text/html", ...headers }).end("<h1>A proxy</h1>");

export const problem =
  (status, code, headers = {}) =>
  (response) =>
    response
      .writeHead(status, { "Content-Type": "application/problem+json", ...headers })
      .end(JSON.stringify({ status, code, detail: "as the test says" }));

export async function all(entries) {
  const found = [];
  for await (const entry of entries) found.push(entry);
  return found;
}
