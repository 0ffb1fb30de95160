use axum::Router;
use axum::extract::State;
use axum::routing::{get, post};
use serde::Deserialize;
use serde_json::json;

use super::App;
use super::auth::{Admin, Reader};
use super::input::{Body, Query};
use super::reply::{self, Reply};
use super::values::Note;
use crate::store::Call;

pub fn router() -> Router<App> {
    Router::new()
        .route("/v1/audit", get(audit))
        .route("/v1/audit/repair", post(repair))
        .route("/v1/health", get(health))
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Repair {
    dry_run: Option<bool>,
    reason: Option<Note>,
}

async fn repair(State(app): State<App>, Admin(actor): Admin, Body(body): Body<Repair>) -> Reply {
    let call = Call::report("repair").opt("dry_run", body.dry_run).opt("reason", body.reason.map(|reason| reason.0));
    reply::answer(app.store.call(&actor, call).await?)
}
