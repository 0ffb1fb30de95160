// Makes a store that has never heard of Earmark, or generates and runs the migration that the plugin needs.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { bootstrap, generateMigration, Populator, runMigrations } from "@vendure/core";
import { configOf } from "./config.js";

const settings = JSON.parse(process.argv[2]);
const config = configOf(settings);

if (settings.earmark) {
  const outputDir = mkdtempSync("migrations-");
  const file = await generateMigration(config, { name: "earmark", outputDir });
  execFileSync("node_modules/.bin/tsc", ["--noCheck", "--noResolve", "--module", "node16", "--types", "node", file]);
  config.dbConnectionOptions.migrations = [`${outputDir}/*.js`];
  await runMigrations(config);
  rmSync(outputDir, { recursive: true });
} else {
  config.dbConnectionOptions.synchronize = true;
  const app = await bootstrap(config);
  await app.get(Populator).populateInitialData({
    defaultLanguage: "en",
    defaultZone: "Europe",
    countries: [{ name: "Austria", code: "AT", zone: "Europe" }],
    taxRates: [{ name: "None", percentage: 0 }],
    shippingMethods: [{ name: "Post", price: 500 }],
    paymentMethods: [{ name: "card", handler: { code: "card", arguments: [] } }],
    collections: [],
  });
  await app.close();
}
process.exit();
