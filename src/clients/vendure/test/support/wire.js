// Stands between Vendure and Earmark, and is the payment gateway, so a test can stop either side at a certain point.

import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import { buffer } from "node:stream/consumers";

export class Wire {
  target;
  /** A path for which Earmark is to answer `not_found`. */
  missing;
  /** Requests that match it never arrive. */
  barred;
  /** Requests that match it get a 500. */
  failing;
  /** Is sent in place of Vendure's. */
  key;
  /** "METHOD path" of each request. */
  seen = [];
  #traps = [];
  #server = createServer((request, response) => this.#pass(request, response).catch(() => response.destroy()));

  async listen() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
  }

  close() {
    this.#server.close().closeAllConnections();
  }

  cut() {
    this.#server.closeAllConnections();
  }

  count(pattern) {
    return this.seen.filter((line) => pattern.test(line)).length;
  }

  /** Stops the next such "request" or "answer". Once it has, answers how to let that `pass`, or `drop` it. */
  trap(stage, pattern) {
    return new Promise((sprung, fail) => {
      this.#traps.push({ stage, pattern, sprung });
      setTimeout(fail, 120_000, new Error(`no ${stage} matched ${pattern}`)).unref();
    });
  }

  #stopAt(stage, line) {
    const index = this.#traps.findIndex((trap) => trap.stage === stage && trap.pattern.test(line));
    if (index >= 0) return new Promise((pass, drop) => this.#traps.splice(index, 1)[0].sprung({ pass, drop }));
  }

  async #pass(request, response) {
    const { method, url, headers } = request;
    if (this.key) headers.authorization = `Bearer ${this.key}`;
    const line = `${method} ${url}`;
    const body = await buffer(request);
    this.seen.push(line);
    await this.#stopAt("request", line);
    if (this.barred?.test(line)) return response.destroy();
    if (this.failing?.test(line)) return response.writeHead(500).end();
    if (url.startsWith("/charge/")) return response.end();
    const [answer] = await once(
      forward(`${this.target}${url}${url === this.missing ? "-gone" : ""}`, { method, headers, agent: false }).end(
        body,
      ),
      "response",
    );
    const text = await buffer(answer);
    await this.#stopAt("answer", line);
    response.writeHead(answer.statusCode, answer.headers).end(text);
  }
}
