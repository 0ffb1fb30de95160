// What needs a person.

import { get } from "./api.js";
import { can } from "./session.js";

/** The workers normally keep within two seconds. */
export const TOLERATED_LAG_SECONDS = 10;

/** @param {Broker & { dead?: number }} endpoint */
const isTroubled = ({ state, disabled_reason, dead = 0 }) =>
  !["by_request", "restored"].includes(disabled_reason ?? "") && (state !== "active" || dead > 0);

/** Also tells the menu how many there are. @param {AbortSignal} signal */
export async function concerns(signal) {
  /** @type {[Health, List<UnmatchedPayment>, List<Webhook> | null, List<Broker> | null]} */
  const [health, strays, allWebhooks, allBrokers] = await Promise.all([
    get("health", {}, signal),
    get("unmatched-payments", { settled: false, code: "not_found", limit: 1 }, signal),
    can("steer") ? get("webhooks", {}, signal) : null,
    can("steer") ? get("brokers", {}, signal) : null,
  ]);
  const [webhooks, brokers] = [allWebhooks?.data.filter(isTroubled), allBrokers?.data.filter(isTroubled) ?? []];
  const lags = [health.expiry_lag_seconds, health.event_lag_seconds, health.line_lag_seconds];
  const lagging = lags.filter((seconds) => seconds > TOLERATED_LAG_SECONDS).length;
  const faults = health.short_items + health.unmatched_payments + strays.data.length + (health.audit_findings ?? 0);
  const total = lagging + faults + (webhooks?.length ?? 0) + brokers.length + (health.restored_at ? 1 : 0);
  dispatchEvent(new CustomEvent("concerns", { detail: total }));
  return { health, webhooks, brokers, hasStrays: strays.data.length > 0, lagging, total };
}
