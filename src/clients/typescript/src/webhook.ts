import { Webhook } from "standardwebhooks";
import { parseJson } from "./json.js";
import type { EarmarkEvent } from "./types.js";

/**
 * The events of a delivery: one, or a batch. Pass the body as it came, not parsed. It throws
 * `WebhookVerificationError` unless the body was signed with the secret within five minutes.
 */
export function verifyWebhook(
  secret: string,
  body: string | Uint8Array,
  headers: Headers | Record<string, string | string[] | undefined>,
): EarmarkEvent[] {
  if (typeof body !== "string" && !ArrayBuffer.isView(body)) {
    throw new TypeError("a webhook's body must be the text or bytes that came, not parsed JSON");
  }
  const fields = Symbol.iterator in headers ? Object.fromEntries(headers as Headers) : headers;
  new Webhook(secret).verify(body, fields as Record<string, string>, { jsonParse: false });
  return [parseJson(typeof body === "string" ? body : new TextDecoder().decode(body))].flat() as EarmarkEvent[];
}
