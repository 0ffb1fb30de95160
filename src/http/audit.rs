//! Whether all is well in a shop, and mending it where it is not.

use axum::extract::State;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::App;
use super::auth::{Admin, Reader};
use super::input::{Body, Query};
use super::openapi::answers::{Audit, Repaired};
use super::openapi::{self, Routes, get, post};
use super::reply::{self, Reply};
use super::values::{Moment, Note};
use crate::store::Call;

pub fn router() -> Routes {
    openapi::tagged("Operations", [
        get("/v1/health", health, "get_health", "Read what needs attention").answers::<Health>(),
        get("/v1/audit", audit, "audit", "Audit the shop")
            .about("Compares counters, reservations, limits and the ledger. It takes no locks, and reads the whole shop.")
            .answers::<Audit>(),
        post("/v1/audit/repair", repair, "repair", "Mend what the audit finds")
            .about("It trusts the ledger for `on_hand`, and the reservations for what is promised.")
            .example(json!({"dry_run": true}))
            .answers::<Repaired>(),
    ])
}

/// What needs attention. All but `waiting` is zero where all is well.
#[derive(ToSchema)]
#[schema(examples(json!({
    "overdue_holds": 0, "expiry_lag_seconds": 0, "unsequenced_events": 3, "event_lag_seconds": 0.04,
    "locked_items": null, "short_items": 0, "unmatched_payments": 1,
    "audited_at": "2027-03-01T02:00:00Z", "audit_findings": 0, "waiting": 0, "line_lag_seconds": 0
})))]
#[expect(dead_code, reason = "SQL makes the JSON")]
struct Health {
    /// Past their deadline, and not yet expired.
    overdue_holds: i64,
    /// How overdue the oldest is.
    expiry_lag_seconds: f64,
    /// Committed, and without a position yet.
    unsequenced_events: i64,
    /// How long the oldest has waited.
    event_lag_seconds: f64,
    /// Up to 20 items that open transactions have locked, and by whom.
    #[schema(required)]
    locked_items: Option<String>,
    /// Items with a shortfall.
    short_items: i64,
    /// Those not yet settled.
    unmatched_payments: i64,
    /// The last hourly audit.
    #[schema(required)]
    audited_at: Option<Moment>,
    /// What it found.
    #[schema(required)]
    audit_findings: Option<i64>,
    /// Buyers who wait in a line.
    waiting: i64,
    /// How long a line has been left with units for its waiters, or with waiters past their longest wait.
    line_lag_seconds: f64,
}

async fn health(State(app): State<App>, Reader(actor): Reader, query: Query) -> Reply {
    query.finish()?;
    reply::answer(app.store.call(&actor, Call::read("get_health")).await?)
}

async fn audit(State(app): State<App>, Reader(actor): Reader, query: Query) -> Reply {
    query.finish()?;
    let findings = app.store.list(&actor, Call::report("audit")).await?;
    reply::json(&json!({"ok": findings.is_empty(), "findings": findings}))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Repair {
    /// Only shows what it would mend. Default: true.
    dry_run: Option<bool>,
    reason: Option<Note>,
}

async fn repair(State(app): State<App>, Admin(actor): Admin, Body(body): Body<Repair>) -> Reply {
    let call = Call::report("repair").opt("dry_run", body.dry_run).opt("reason", body.reason.map(|reason| reason.0));
    reply::answer(app.store.call(&actor, call).await?)
}
