// What needs a person.

import { get } from "./api.js";
import { can } from "./session.js";

/** The workers normally keep within two seconds. */
export const TOLERATED_LAG_SECONDS = 10;

/** @param {Webhook} webhook */
const isTroubled = ({ state, disabled_reason, dead }) =>
  !["by_request", "restored"].includes(disabled_reason ?? "") && (state !== "active" || dead > 0);

/** Also tells the menu how many there are. @param {AbortSignal} signal */
export async function concerns(signal) {
  /** @type {[Health, List<Webhook> | null]} */
  const [health, all] = await Promise.all([
    get("health", {}, signal),
    can("steer") ? get("webhooks", {}, signal) : null,
  ]);
  const webhooks = all?.data.filter(isTroubled);
  const lags = [health.expiry_lag_seconds, health.event_lag_seconds, health.line_lag_seconds];
  const lagging = lags.filter((seconds) => seconds > TOLERATED_LAG_SECONDS).length;
  const faults = health.short_items + health.unmatched_payments + (health.audit_findings ?? 0);
  const total = lagging + faults + (webhooks?.length ?? 0) + (health.restored_at ? 1 : 0);
  dispatchEvent(new CustomEvent("concerns", { detail: total }));
  return { health, webhooks, lagging, total };
}
