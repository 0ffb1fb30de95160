import type { BeforeApplicationShutdown, OnApplicationBootstrap } from "@nestjs/common";
import {
  EventBus,
  GlobalSettingsEvent,
  OrderLineEvent,
  OrderStateTransitionEvent,
  PluginCommonModule,
  ProductVariantEvent,
  StockLocation,
  StockMovementEvent,
  TransactionalConnection,
  VendurePlugin,
} from "@vendure/core";
import { Api } from "./api.js";
import { Attempts } from "./attempts.js";
import { Catalogue } from "./catalogue.js";
import { Checkout } from "./checkout.js";
import { configure } from "./configure.js";
import { EarmarkItem, EarmarkOrder, EarmarkTask } from "./entities.js";
import { Feed } from "./feed.js";
import { FirstSync } from "./first-sync.js";
import { Hooks, ONE_LOCATION } from "./hooks.js";
import { Offers } from "./offers.js";
import { type EarmarkOptions, OPTIONS } from "./options.js";
import { Orders } from "./orders.js";
import { Reconciler } from "./reconciler.js";
import { Settlement } from "./settlement.js";
import { Stock } from "./stock.js";
import { Tasks } from "./tasks.js";

let options: EarmarkOptions | undefined;

function checkedOptions(): EarmarkOptions {
  if (!options?.url || !options.key) throw new Error("EarmarkPlugin.init() needs a url and a key");
  return options;
}

@VendurePlugin({
  compatibility: "~3.7.3",
  imports: [PluginCommonModule],
  entities: [EarmarkItem, EarmarkOrder, EarmarkTask],
  configuration: configure,
  providers: [
    { provide: OPTIONS, useFactory: checkedOptions },
    ...[
      Api,
      Attempts,
      Catalogue,
      Checkout,
      Feed,
      FirstSync,
      Hooks,
      Offers,
      Orders,
      Reconciler,
      Settlement,
      Stock,
      Tasks,
    ],
  ],
})
export class EarmarkPlugin implements OnApplicationBootstrap, BeforeApplicationShutdown {
  static init(given: EarmarkOptions): typeof EarmarkPlugin {
    options = given;
    return EarmarkPlugin;
  }

  constructor(
    private readonly connection: TransactionalConnection,
    private readonly events: EventBus,
    private readonly hooks: Hooks,
    private readonly reconciler: Reconciler,
  ) {}

  async onApplicationBootstrap(): Promise<void> {
    const database = this.connection.rawConnection;
    await database
      .getRepository(EarmarkTask)
      .exists()
      .catch((cause: unknown) => {
        throw new Error("Earmark's plugin cannot read its tables. Generate a migration and run it", { cause });
      });
    if ((await database.getRepository(StockLocation).count()) > 1) throw new Error(ONE_LOCATION);

    this.hooks.install();
    // These arrive after the commit.
    const isAny = (types: unknown[]) => this.events.filter((event) => types.includes(event.constructor));
    isAny([OrderStateTransitionEvent, OrderLineEvent, StockMovementEvent]).subscribe(() => this.reconciler.wake());
    isAny([ProductVariantEvent, GlobalSettingsEvent]).subscribe(() => this.reconciler.wake(true));
    this.reconciler.start();
  }

  beforeApplicationShutdown(): Promise<void> {
    return this.reconciler.stop();
  }
}
