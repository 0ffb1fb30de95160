//! Liveness and readiness, for load balancers. Neither needs a key.

use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use serde_json::json;

use super::App;
use super::reply::{self, Reply};
use crate::db::pool::Share;
use crate::store::Error;

pub fn router() -> Router<App> {
    Router::new().route("/healthz", get(async || reply::json(&json!({"status": "ok"})))).route("/readyz", get(ready))
}

async fn ready(State(app): State<App>) -> Reply {
    let probe = app.store.query(Share::Any, "select not pg_is_in_recovery()", &[]);
    let rows = tokio::time::timeout(Duration::from_secs(2), probe)
        .await
        .map_err(|_| Error::Unavailable("the database is slow".into()))??;
    if !rows[0].try_get::<_, bool>(0)? {
        return Err(Error::Unavailable("the database is a standby".into()));
    }
    reply::json(&json!({"status": "ready"}))
}
