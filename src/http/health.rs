//! Liveness and readiness, for load balancers. Neither needs a key.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use crate::http::App;
use crate::http::openapi::{self, Route, get};
use crate::http::reply::{self, Reply};
use crate::store::Error;

pub fn routes() -> Vec<Route> {
    let alive = get("/healthz", alive, "check_alive", "Check that the process runs");
    let ready = get("/readyz", ready, "check_ready", "Check that the process can serve")
        .about("Succeeds while a primary database answers within 2 seconds.")
        .refuses(&["busy"]);
    openapi::tagged("Operations", [alive, ready])
}

#[derive(Serialize, JsonSchema)]
#[schemars(example = json!({"status": "ok"}))]
struct ProbeStatus {
    /// `ok` from `/healthz`, and `ready` from `/readyz`.
    status: &'static str,
}

async fn alive() -> Reply<ProbeStatus> {
    reply::json(ProbeStatus { status: "ok" })
}

async fn ready(app: App) -> Reply<ProbeStatus> {
    let probe = tokio::time::timeout(Duration::from_secs(2), app.store.is_primary());
    if !probe.await.map_err(|_| Error::Unavailable("the database is slow".into()))?? {
        return Err(Error::Unavailable("the database is a standby".into()));
    }
    reply::json(ProbeStatus { status: "ready" })
}
