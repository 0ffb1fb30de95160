// Turns a call into the HTTP request that each of its attempts sends.

import { routes } from "./generated/routes.js";
import { toJson } from "./json.js";
import type { Operation, Options } from "./types.js";

export interface AnyInput extends Options {
  path?: Record<string, string> | undefined;
  query?: Record<string, unknown> | undefined;
  body?: unknown;
}

export interface Prepared {
  operation: Operation;
  method: string;
  url: string;
  headers: Headers;
  body: string | Blob | undefined;
  idempotencyKey: string | undefined;
  /** Those that a success can have. */
  mediaTypes: readonly string[];
  /** How long a long poll may rightly stay silent. */
  waitMs: number;
}

const INPUT_FIELDS = ["path", "query", "body", "idempotencyKey", "headers", "timeoutMs", "signal"];

export function prepare(base: string, operation: Operation, input: AnyInput): Prepared {
  if (!Object.hasOwn(routes, operation)) throw new TypeError(`there is no operation ${operation}`);
  // Passed over, a refund's `lines` beside its `body` would refund everything.
  const stranger = Object.keys(input).find((name) => !INPUT_FIELDS.includes(name));
  if (stranger) throw new TypeError(`a call takes no ${stranger}, only ${INPUT_FIELDS.join(", ")}`);
  const [method, template, mediaTypes] = routes[operation];
  // Otherwise it would be held, and could be neither confirmed nor released.
  if (operation === "reserve") refuseDots("id", (input.body as { id?: unknown } | undefined)?.id);
  const path = template.replace(/\{(\w+)\}/g, (_, name: string) => segment(name, input.path?.[name]));
  const body = encode(input.body);

  const headers = new Headers(input.headers);
  if (headers.has("If-None-Match")) throw new TypeError("If-None-Match cannot be sent: a call always has its answer");
  if (typeof body === "string") headers.set("Content-Type", "application/json");
  const idempotencyKey =
    input.idempotencyKey ?? headers.get("Idempotency-Key") ?? madeKey(method, operation, input.body);
  if (idempotencyKey !== undefined) headers.set("Idempotency-Key", asBytes(idempotencyKey));

  const waitMs = (Number(input.query?.wait) || 0) * 1000;
  const url = base + path + queryString(input.query);
  return { operation, method, url, headers, body, idempotencyKey, mediaTypes, waitMs };
}

function encode(body: unknown): string | Blob | undefined {
  if (typeof body === "string" || ArrayBuffer.isView(body) || body instanceof ArrayBuffer) {
    throw new TypeError("body must be an object, or for a file a Blob");
  }
  return body instanceof Blob ? body : toJson(body);
}

function segment(name: string, value: string | undefined): string {
  if (value == null || value === "") throw new TypeError(`path.${name} is missing`);
  refuseDots(`path.${name}`, value);
  return encodeURIComponent(value);
}

/** `fetch` resolves these segments however they are encoded, so the call would reach another route. */
function refuseDots(name: string, value: unknown): void {
  if (value === "." || value === "..") throw new TypeError(`${name} cannot be "${value}", which no URL can carry`);
}

function queryString(query: AnyInput["query"]): string {
  const pairs = Object.entries(query ?? {}).flatMap(([name, given]) => {
    // Left out, a filter for nothing would match everything.
    if (Array.isArray(given) && given.length === 0) throw new TypeError(`query.${name} is an empty list`);
    return [given ?? []].flat().map((value) => `${name}=${encodeURIComponent(String(value))}`);
  });
  return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}

function madeKey(method: string, operation: Operation, body: unknown): string | undefined {
  // It moves on from there, so a retry would be refused, and its secret lost.
  if (operation === "create_webhook" && (body as { after?: unknown } | undefined)?.after != null) {
    throw new TypeError("a webhook with `after` needs an idempotencyKey");
  }
  // Without a key a webhook is known by its settings, so a shop that creates it at every start has only one.
  if (method === "GET" || operation === "create_webhook") return undefined;
  // A page served over plain HTTP has no `randomUUID`.
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (word) => word.toString(16).padStart(8, "0")).join("");
}

/** `fetch` sends a header's characters as single bytes, and Earmark reads UTF-8. */
function asBytes(text: string): string {
  return Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");
}
