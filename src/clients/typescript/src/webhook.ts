import { Webhook } from "standardwebhooks";
import { parseJson } from "./json.js";
import type { EarmarkEvent } from "./types.js";

/**
 * The events of a delivery: one, or a batch. Pass the body as it came, not parsed. It throws
 * `WebhookVerificationError` unless the body was signed with the secret within five minutes.
 */
export function verifyWebhook(
  secret: string,
  body: string | Uint8Array | ArrayBuffer,
  headers: Headers | Record<string, string | string[] | undefined>,
): EarmarkEvent[] {
  if (typeof body !== "string" && !ArrayBuffer.isView(body) && !(body instanceof ArrayBuffer)) {
    throw new TypeError("a webhook's body must be the text or bytes that came, not parsed JSON");
  }
  const fields = Symbol.iterator in headers ? Object.fromEntries(headers as Headers) : headers;
  const text = typeof body === "string" ? body : new TextDecoder().decode(body);
  new Webhook(secret).verify(text, fields as Record<string, string>, { jsonParse: false });
  return [parseJson(text)].flat() as EarmarkEvent[];
}
