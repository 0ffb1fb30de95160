export { WebhookVerificationError } from "standardwebhooks";
export { Earmark, type Settings } from "./client.js";
export { RefusedError, UnknownOutcomeError } from "./errors.js";
export type { FollowOptions, Handler } from "./follow.js";
export type * from "./types.js";
export { verifyWebhook } from "./webhook.js";
