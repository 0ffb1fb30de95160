// What the plugin adds to a store's config.

import {
  configureDefaultOrderProcess,
  defaultOrderProcess,
  type FulfillmentProcess,
  type FulfillmentState,
  LanguageCode,
  type OrderProcess,
  type OrderState,
  type RuntimeVendureConfig,
  type StockDisplayStrategy,
} from "@vendure/core";
import { Hooks } from "./hooks.js";
import { Offers } from "./offers.js";

/** Earmark says why a cart cannot be had. Vendure copies a config, so its default process is known by its hook. */
function withoutStockCheck(process: OrderProcess<OrderState>): OrderProcess<OrderState> {
  if (process.onTransitionStart !== defaultOrderProcess.onTransitionStart) return process;
  const unchecked = configureDefaultOrderProcess({ arrangingPaymentRequiresStock: false });
  return {
    ...process,
    async init(injector) {
      await process.init?.(injector);
      await unchecked.init?.(injector);
    },
    onTransitionStart: unchecked.onTransitionStart,
  };
}

function orderProcess(): OrderProcess<OrderState> {
  let hooks: Hooks;
  return {
    init(injector) {
      hooks = injector.get(Hooks);
    },
    onTransitionStart: (from, to, { ctx, order }) => hooks.beforeTransition(ctx, order.code, from, to),
  };
}

function fulfillmentProcess(): FulfillmentProcess<FulfillmentState> {
  let hooks: Hooks;
  return {
    init(injector) {
      hooks = injector.get(Hooks);
    },
    onTransitionStart: (_from, to, { ctx, orders }) => hooks.beforeFulfillmentTransition(ctx, orders, to),
  };
}

/** Only the display leaves out held units. A cart's own check does not, so nobody is refused what they hold. */
function displayStrategy(store: StockDisplayStrategy): StockDisplayStrategy {
  let offers: Offers;
  return {
    init(injector) {
      offers = injector.get(Offers);
      return store.init?.(injector);
    },
    destroy: () => store.destroy?.(),
    async getStockLevel(ctx, variant, saleable) {
      const isTracked = saleable < Number.MAX_SAFE_INTEGER;
      const available = isTracked ? await offers.available(variant.sku).catch(() => saleable) : saleable;
      return store.getStockLevel(ctx, variant, Math.min(saleable, available));
    },
  };
}

const english = (value: string) => [{ languageCode: LanguageCode.en, value }];

export function configure(config: RuntimeVendureConfig): RuntimeVendureConfig {
  const { catalogOptions, customFields, dbConnectionOptions, orderOptions, shippingOptions } = config;
  // A script that migrates and then starts may pass the same config twice.
  if (customFields.Order?.some(({ name }) => name === "earmarkCode")) return config;
  if (dbConnectionOptions.type !== "postgres") throw new Error("Earmark's plugin needs a store on Postgres");
  if (orderOptions.orderSellerStrategy.splitOrder) {
    throw new Error("Earmark's plugin cannot follow orders that are split among sellers");
  }

  // Ours comes last, so that nothing refuses a cart once it is held.
  orderOptions.process = [...orderOptions.process.map(withoutStockCheck), orderProcess()];
  shippingOptions.process = [...shippingOptions.process, fulfillmentProcess()];
  catalogOptions.stockDisplayStrategy = displayStrategy(catalogOptions.stockDisplayStrategy);
  customFields.Order = [
    ...(customFields.Order ?? []),
    { name: "earmarkCode", type: "string", label: english("Access code") },
    { name: "earmarkProblem", type: "text", label: english("Stock problem"), readonly: true, public: false },
  ];
  return config;
}
