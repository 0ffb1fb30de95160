// Runs the tests: node test/run.js BINARY [FILE…]. An Earmark that is never killed keeps one Postgres up for all of
// them. Each file has a shop there, and a copy of one prepared store.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { cli, sql, startEarmark, stop } from "./support/processes.js";

const [binary, ...chosen] = process.argv.slice(2);
for (const name of Object.keys(process.env)) {
  if (/^(DATABASE_URL$|EARMARK_(?!POSTGRES_))/.test(name)) delete process.env[name];
}
const folder = mkdtempSync(`${tmpdir()}/earmark-`);
Object.assign(process.env, { TEST_BINARY: binary, EARMARK_DATA_DIR: folder, VENDURE_DISABLE_TELEMETRY: "true" });

async function node(...parameters) {
  const [status] = await once(spawn(process.execPath, parameters, { stdio: "inherit" }), "exit");
  if (status !== 0) throw new Error(`node ${parameters[0]} failed`);
}

const keeper = await startEarmark();
try {
  const host = (await cli("psql", "-Atc", "show unix_socket_directories")).trim().replaceAll('"', "");
  const postgres = { host, user: "earmark", password: readFileSync(`${folder}/postgres/password`, "utf8").trim() };
  process.env.TEST_POSTGRES = JSON.stringify(postgres);
  await sql("earmark", "create database store");
  const store = { postgres: { ...postgres, database: "store" } };
  await node("test/store/prepare.js", JSON.stringify(store));
  await node("test/store/prepare.js", JSON.stringify({ ...store, earmark: { url: keeper.url, key: "unused" } }));

  const all = readdirSync("test").flatMap((name) => (name.endsWith(".test.js") ? `test/${name}` : []));
  const flags = ["--test", "--test-reporter=spec", "--test-concurrency=3", "--test-timeout=900000"];
  await node(...flags, ...(chosen.length > 0 ? chosen : all));
} finally {
  await stop(keeper.child, "SIGTERM");
  rmSync(folder, { recursive: true, maxRetries: 5 });
}
