// A store, an Earmark shop and the wire between them, for one test file.

import assert from "node:assert/strict";
import { after, before } from "node:test";
import { Earmark } from "@earmark/client";
import { Buyer, Staff } from "./people.js";
import { cli, eventually, postgres, sql, startEarmark, startVendure, stop } from "./processes.js";
import { Wire } from "./wire.js";

export class World {
  wire = new Wire();
  staff = new Staff(this);
  #children = [];
  #names = 0;

  /** `options` are the plugin's, or null to start without it. */
  constructor(name, options = { timeoutMs: 60_000 }) {
    this.database = name;
    before(async () => {
      await this.createShop(name);
      await Promise.all([sql("earmark", `create database ${name} template store`), this.wire.listen()]);
      await this.startEarmark();
      await this.startVendure(options);
      await this.staff.signIn();
    });
    after(async () => {
      const audit = await this.earmark.call("audit").finally(async () => {
        await Promise.all(this.#children.map((child) => stop(child)));
        this.wire.close();
      });
      assert.deepEqual(audit.findings, []);
    });
  }

  async createShop(name) {
    await cli("shops", "create", name);
    this.key = JSON.parse(await cli("keys", "create", "--shop", name, "--role", "admin", "--json")).key;
  }

  get earmark() {
    return new Earmark({ url: this.server.url, key: this.key });
  }

  async startEarmark() {
    this.server = await startEarmark();
    this.#children.push(this.server.child);
    this.wire.target = this.server.url;
  }

  async startVendure(options = this.options, isWorker = false) {
    this.options = options;
    const earmark = options && { url: this.wire.url, key: this.key, ...options };
    const started = await startVendure({
      postgres: postgres(this.database),
      gateway: this.wire.url,
      earmark,
      isWorker,
    });
    this.#children.push(started.child);
    if (!isWorker) this.vendure = started;
    return started;
  }

  /** A new variant, once its stock is in Earmark. */
  async variant(stock, sku = `SKU-${++this.#names}`) {
    const variant = await this.staff.createVariant(sku, stock);
    await this.expect(variant, { on_hand: stock });
    return variant;
  }

  async sale({ sku }, quantity, terms) {
    const sale = `sale-${++this.#names}`;
    await this.earmark.call("put_sale", { path: { sale }, body: { items: [{ sku, quantity }], ...terms } });
    return sale;
  }

  cart(variant, quantity = 1, customer = undefined) {
    return new Buyer(this).fill([[variant, quantity]], customer);
  }

  async holder(...cart) {
    const buyer = await this.cart(...cart);
    assert.equal(await buyer.go(), "ArrangingPayment");
    return buyer;
  }

  async paidOrder(...cart) {
    const buyer = await this.holder(...cart);
    assert.equal(await buyer.pay(), "PaymentSettled");
    return buyer.order;
  }

  reservation({ code }, attempt = 1) {
    return this.earmark.call("get_reservation", { path: { id: `${code}-${attempt}` } });
  }

  reaches(order, state, attempt = 1) {
    return eventually(async () => assert.equal((await this.reservation(order, attempt)).state, state));
  }

  charges({ code }) {
    return this.wire.count(new RegExp(`/charge/${code}`));
  }

  /** Waits until the plugin has nothing left to do, Earmark has these figures, and Vendure has Earmark's. */
  expect(variant, figures) {
    return eventually(async () => {
      assert.deepEqual(await sql(this.database, "select * from earmark_task"), []);
      const headers = { "Cache-Control": "no-cache" };
      const item = await this.earmark.call("get_item", { path: { sku: variant.sku }, headers });
      assert.deepEqual(item, { ...item, held: 0, committed: 0, shortfall: 0, ...figures });
      assert.deepEqual(await this.staff.stockOf(variant), { on_hand: item.on_hand, committed: item.committed });
    });
  }

  /** Waits until so many requests of Vendure's are waiting for a lock. */
  isBlocked(requests = 1) {
    const query = `select from pg_stat_activity where datname = '${this.database}' and wait_event_type = 'Lock'`;
    return eventually(async () => assert.ok((await sql("earmark", query)).length >= requests));
  }
}
