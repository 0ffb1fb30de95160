//! Liveness and readiness, for load balancers. Neither needs a key.

use std::time::Duration;

use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;

use super::App;
use super::openapi::{self, Routes, get};
use super::reply::{self, Reply};
use crate::db::pool::Share;
use crate::store::Error;

pub fn router() -> Routes {
    let alive = get("/healthz", alive, "check_alive", "Check that the process runs").answers::<ProbeStatus>();
    let ready = get("/readyz", ready, "check_ready", "Check that the process can serve")
        .about("Succeeds while a primary database answers within 2 seconds.")
        .answers::<ProbeStatus>()
        .refuses(&["busy"]);
    openapi::tagged("Operations", [alive, ready])
}

#[derive(Serialize, ToSchema)]
#[schema(examples(json!({"status": "ok"})))]
struct ProbeStatus {
    /// `ok` from `/healthz`, and `ready` from `/readyz`.
    status: &'static str,
}

async fn alive() -> Reply {
    reply::json(&ProbeStatus { status: "ok" })
}

async fn ready(State(app): State<App>) -> Reply {
    let probe = app.store.query(Share::Any, "select not pg_is_in_recovery()", &[]);
    let rows = tokio::time::timeout(Duration::from_secs(2), probe)
        .await
        .map_err(|_| Error::Unavailable("the database is slow".into()))??;
    if !rows[0].try_get::<_, bool>(0)? {
        return Err(Error::Unavailable("the database is a standby".into()));
    }
    reply::json(&ProbeStatus { status: "ready" })
}
