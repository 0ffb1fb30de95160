// A buyer and a member of staff, who know only Vendure's two GraphQL APIs.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";

const ORDER = "... on Order { id code state lines { id quantity } payments { id } }";
const ERROR = "... on ErrorResult { errorCode message }";
const TRANSITION = `${ORDER} ${ERROR} ... on OrderStateTransitionError { reason: transitionError }`;

class Visitor {
  headers = { "Content-Type": "application/json" };

  constructor(world, api) {
    Object.assign(this, { world, api });
  }

  /** Answers the last field that was asked for. */
  async ask(query, variables) {
    const body = JSON.stringify({ query, variables });
    const url = `${(this.server ?? this.world.vendure).url}/${this.api}`;
    const response = await fetch(url, { method: "POST", headers: this.headers, body });
    const token = response.headers.get("vendure-auth-token");
    if (token) this.headers.Authorization = `Bearer ${token}`;
    const { data, errors } = await response.json();
    if (errors) throw new Error(errors[0].message);
    return Object.values(data).at(-1);
  }

  /** Fails where the answer is one of Vendure's error results. */
  async must(query, variables) {
    const result = await this.ask(query, variables);
    assert.equal(result.errorCode, undefined, JSON.stringify(result));
    return result;
  }
}

export class Buyer extends Visitor {
  constructor(world) {
    super(world, "shop-api");
  }

  /** Fills a cart with [variant, quantity] pairs, as a guest, up to the step before payment. */
  async fill(lines, customer) {
    for (const [variant, quantity] of lines) await this.add(variant, quantity);
    await this.become(customer);
    this.order = await this.must(`mutation { setOrderShippingMethod(shippingMethodId: [1]) { ${ORDER} ${ERROR} } }`);
    return this;
  }

  add({ id }, quantity = 1) {
    return this.must(`mutation { addItemToOrder(productVariantId: ${id}, quantity: ${quantity}) { ${ERROR} } }`);
  }

  become(customer) {
    const input = { emailAddress: `${randomUUID()}@example.com`, firstName: "A", lastName: "Buyer", ...customer };
    return this.must(`mutation($input: CreateCustomerInput!) { setCustomerForOrder(input: $input) { ${ERROR} } }`, {
      input,
    });
  }

  /** Answers the new state, or the reason. So does `pay`. */
  async go(state = "ArrangingPayment") {
    const result = await this.ask(`mutation { transitionOrderToState(state: "${state}") { ${TRANSITION} } }`);
    return result.state ?? result.reason;
  }

  async pay(metadata = {}) {
    const fields = `${ORDER} ${ERROR} ... on IneligiblePaymentMethodError { reason: eligibilityCheckerMessage }`;
    const query = `mutation($input: PaymentInput!) { addPaymentToOrder(input: $input) { ${fields} } }`;
    const result = await this.ask(query, { input: { method: "card", metadata } });
    if (result.state) this.order = result;
    return result.state ?? result.reason ?? result.errorCode;
  }

  /** On the provider's own page, which Vendure hears of afterwards. */
  async payElsewhere() {
    return (await fetch(`${this.world.vendure.url}/webhook?code=${this.order.code}`, { method: "POST" })).json();
  }

  async sees({ productId }) {
    return (await this.ask(`{ product(id: ${productId}) { variants { stockLevel } } }`)).variants[0].stockLevel;
  }
}

export class Staff extends Visitor {
  constructor(world) {
    super(world, "admin-api");
  }

  signIn() {
    return this.must(`mutation { login(username: "superadmin", password: "superadmin") { ${ERROR} } }`);
  }

  /** A mutation that takes one `input` of this type. */
  change(name, type, input, fields = ERROR) {
    return this.must(`mutation($input: ${type}!) { ${name}(input: $input) { ${fields} } }`, { input });
  }

  async createVariant(sku, stockOnHand, fields) {
    const translations = [{ languageCode: "en", name: "Thing" }];
    const product = { translations: [{ ...translations[0], slug: randomUUID(), description: "" }] };
    const { id: productId } = await this.change("createProduct", "CreateProductInput", product, "id");
    const input = [{ productId, sku, stockOnHand, price: 1000, translations, ...fields }];
    return (await this.change("createProductVariants", "[CreateProductVariantInput!]", input, "id productId sku"))[0];
  }

  edit({ id }, fields) {
    return this.change("updateProductVariants", "[UpdateProductVariantInput!]", [{ id, ...fields }], "id");
  }

  stockOf({ id }) {
    return this.ask(`{ productVariant(id: ${id}) { on_hand: stockOnHand committed: stockAllocated } }`);
  }

  async move({ id }, state) {
    return this.must(`mutation { transitionOrderToState(id: ${id}, state: "${state}") { ${TRANSITION} } }`);
  }

  ship(order, quantity) {
    const input = parcelOf(order, quantity);
    return this.change("addFulfillmentToOrder", "FulfillOrderInput", input, `... on Fulfillment { id } ${ERROR}`);
  }

  moveFulfillment({ id }, state) {
    return this.must(`mutation { transitionFulfillmentToState(id: ${id}, state: "${state}") { ${ERROR} } }`);
  }

  /** So many of its first line, or else everything. */
  cancel(order, quantity) {
    const lines = quantity && firstLine(order, quantity);
    return this.change("cancelOrder", "CancelOrderInput", { orderId: order.id, lines });
  }

  refund(order, quantity) {
    const input = { paymentId: order.payments[0].id, lines: firstLine(order, quantity), shipping: 0, adjustment: 0 };
    return this.change("refundOrder", "RefundOrderInput", input);
  }

  modify(order, fields) {
    return this.change("modifyOrder", "ModifyOrderInput", { orderId: order.id, dryRun: false, ...fields });
  }

  async flagOf({ id }) {
    const history = 'history(options: { filter: { type: { eq: "ORDER_NOTE" } } }) { items { data } }';
    const order = await this.ask(`{ order(id: ${id}) { customFields { earmarkProblem } ${history} } }`);
    return { problem: order.customFields.earmarkProblem, notes: order.history.items.map(({ data }) => data.note) };
  }
}

export const firstLine = (order, quantity) => [{ orderLineId: order.lines[0].id, quantity }];

export function parcelOf(order, quantity) {
  const handler = { code: "manual-fulfillment", arguments: [{ name: "method", value: "Post" }] };
  handler.arguments.push({ name: "trackingCode", value: "1" });
  return { lines: firstLine(order, quantity), handler };
}
