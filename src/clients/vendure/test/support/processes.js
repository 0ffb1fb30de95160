// Earmark, Vendure and Postgres, as the tests start and reach them.

import { execFile, fork, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import pg from "pg";

export const postgres = (database) => ({ ...JSON.parse(process.env.TEST_POSTGRES), database });

export async function connect(database) {
  const client = new pg.Client(postgres(database));
  await client.connect();
  return client;
}

export async function sql(database, text) {
  const client = await connect(database);
  return (await client.query(text).finally(() => client.end())).rows;
}

export const cli = async (...parameters) => (await promisify(execFile)(process.env.TEST_BINARY, parameters)).stdout;

const ended = (child, log) => once(child, "close").then(() => Promise.reject(new Error(`it ended: ${log()}`)));

export async function startEarmark() {
  const flags = ["--listen", "127.0.0.1:0", "--admin-key", "a-key-that-no-test-uses", "--log", "error"];
  const child = spawn(process.env.TEST_BINARY, [...flags, "--pool-size", "6"], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [greeting] = await Promise.race([once(createInterface(child.stdout), "line"), ended(child, () => "Earmark")]);
  return { child, url: greeting.split(" ").at(-1) };
}

export async function startVendure(settings) {
  const child = fork("test/store/start.js", [JSON.stringify(settings)], { silent: true, execArgv: [] });
  const vendure = { child, log: "" };
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (text) => {
      vendure.log += text;
      if (process.env.TEST_LOG) process.stderr.write(text);
    });
  }
  [vendure.url] = await Promise.race([once(child, "message"), ended(child, () => vendure.log)]);
  return vendure;
}

export async function stop(child, signal = "SIGKILL") {
  if (child.kill(signal)) await once(child, "exit");
}

/** Repeats a check until it passes, for a minute at most. It slows down, so as not to starve what it waits for. */
export async function eventually(check) {
  const started = Date.now();
  for (; ; await setTimeout(100 + (Date.now() - started) / 4)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() - started > 60_000) throw error;
    }
  }
}
