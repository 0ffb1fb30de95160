//! Whether all is well in a shop, and mending it where it is not.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::http::App;
use crate::http::auth::{Admin, Reader};
use crate::http::input::Body;
use crate::http::openapi::{self, Route, get, post};
use crate::http::query::NoQuery;
use crate::http::reply::{self, Reply};
use crate::http::resources::{Audit, Health, Repaired};
use crate::http::values::Note;
use crate::store::Call;

pub fn routes() -> Vec<Route> {
    openapi::tagged(
        "Operations",
        [
            get("/v1/health", health, "get_health", "Read what needs attention"),
            get("/v1/audit", audit, "audit", "Audit the shop").about(
                "Compares counters, reservations, limits and the ledger. It takes no locks, and reads the whole shop.",
            ),
            post("/v1/audit/repair", repair, "repair", "Mend what the audit finds")
                .about("It trusts the ledger for `on_hand`, and the reservations for what is promised.")
                .example(json!({"dry_run": true})),
        ],
    )
}

async fn health(app: App, Reader(actor): Reader, _: NoQuery) -> Reply<Health> {
    app.answer(&actor, Call::read("get_health")).await
}

async fn audit(app: App, Reader(actor): Reader, _: NoQuery) -> Reply<Audit> {
    let findings = app.store.list(&actor, Call::report("audit")).await?;
    reply::json(Audit { ok: findings.is_empty(), findings })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Repair {
    /// Only shows what it would mend. Default: true.
    dry_run: Option<bool>,
    reason: Option<Note>,
}

async fn repair(app: App, Admin(actor): Admin, Body(body): Body<Repair>) -> Reply<Repaired> {
    let call = Call::report("repair").opt("dry_run", body.dry_run).opt("reason", body.reason);
    app.answer(&actor, call).await
}
