//! Whether all is well in a shop, and mending it where it is not.

use axum::extract::State;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::App;
use super::auth::{Admin, Reader};
use super::input::{Body, Query};
use super::openapi::answers::{Audit, Health, Repaired};
use super::openapi::{self, Routes, get, post};
use super::reply::{self, Reply};
use super::values::Note;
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
