// The generated types, by operation.

import type { routes } from "./generated/routes.js";
import type { components, operations } from "./generated/schema.js";

export type Schemas = components["schemas"];
export type Reservation = Schemas["Reservation"];
export type Item = Schemas["Item"];
export type Sale = Schemas["Sale"];
/** A later server may send other types. */
export type EarmarkEvent = Schemas["Event"];

/** An `operationId` of `/openapi.json`. */
export type Operation = keyof typeof routes;

export interface Limits {
  /** Ends the call with the signal's reason. A write may still take effect. */
  signal?: AbortSignal | undefined;
  /** In place of the client's. */
  timeoutMs?: number | undefined;
}

export interface Options extends Limits {
  /** Default: a random one, which covers this call's retries. Give your own where you may repeat the call. */
  idempotencyKey?: string | undefined;
  /** Such as `Cache-Control: no-cache` or `X-Request-Id`. */
  headers?: Record<string, string> | undefined;
}

type Content<T> = T extends { content: infer C }
  ? C extends { "application/json": infer Json }
    ? Json | (keyof C extends "application/json" ? never : Blob)
    : C extends { "text/event-stream": unknown }
      ? ReadableStream<Uint8Array>
      : Blob
  : undefined;

type BodyOf<T> = T extends { requestBody: infer B }
  ? { body: Content<B> }
  : T extends { requestBody?: infer B }
    ? { body?: Content<B> }
    : never;

/** What an operation is called with. */
export type Input<O extends Operation> = Pick<operations[O]["parameters"], "path" | "query"> &
  BodyOf<operations[O]> &
  Options;

/** Its input, which may be left out where nothing in it is required. */
export type Arguments<O extends Operation> = Options extends Input<O> ? [input?: Input<O>] : [input: Input<O>];

type Success<Responses> = Content<Responses[keyof Responses & (200 | 201 | 202 | 204)]>;

/** What it answers: JSON, a stream of Server-Sent Events, or a file. */
export type Output<O extends Operation> = Success<operations[O]["responses"]>;

/** An operation that answers a page at a time. */
export type Listing = {
  [O in Operation]: "after" extends keyof NonNullable<operations[O]["parameters"]["query"]>
    ? Output<O> extends { data: unknown[] }
      ? O
      : never
    : never;
}[Operation];

export type Entry<O extends Listing> = Output<O> extends { data: (infer T)[] } ? T : never;

export type Problem = Schemas["Problem"];
/** After the other codes, a write may have taken effect. */
export type RefusalCode = Exclude<Schemas["ProblemCode"], "busy" | "internal_error">;

/** The field that a code always brings. */
interface Brings {
  sold_out: "lines";
  sale_not_started: "starts_at";
  stale_version: "version";
  events_pruned: "resume_after";
  events_lost: "resume_after";
}

/** Earmark's "no", as a union over `code`. A later server may send other codes. */
export type Refusal = {
  [C in RefusalCode]: Problem & { code: C } & Required<Pick<Problem, C extends keyof Brings ? Brings[C] : never>>;
}[RefusalCode];

export type Answer<T> = (
  | {
      ok: true;
      data: T;
      /** The same request had been carried out, perhaps by an attempt of this call whose answer was lost. */
      replayed: boolean;
      refusal?: undefined;
    }
  | { ok: false; refusal: Refusal; data?: undefined }
) & { status: number; headers: Headers };
