// Generates src/generated from ../openapi.json, and compiles src into dist, as ES modules and as CommonJS.

import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import openapiTS, { astToString } from "openapi-typescript";

process.chdir(fileURLToPath(new URL(".", import.meta.url)));
const spec = JSON.parse(readFileSync("../openapi.json", "utf8"));
const routes = Object.entries(spec.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, { operationId, responses }]) => {
    const mediaTypes = new Set(Object.values(responses).flatMap(({ content = {} }) => Object.keys(content)));
    return [operationId, [method.toUpperCase(), path, [...mediaTypes]]];
  }),
);
const table = JSON.stringify(Object.fromEntries(routes));
const types = astToString(await openapiTS(spec, { defaultNonNullable: false }));

mkdirSync("src/generated", { recursive: true });
writeFileSync("src/generated/routes.ts", `export const routes = ${table} as const;\n`);
writeFileSync("src/generated/schema.ts", types);

const tsc = (...flags) =>
  execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", ...flags], { stdio: "inherit" });
rmSync("dist", { recursive: true, force: true });
tsc();
tsc("--module", "commonjs", "--moduleResolution", "node10", "--outDir", "dist/cjs", "--noCheck");
writeFileSync("dist/cjs/package.json", '{"type": "commonjs"}\n');
