//! What the caller's own key is.

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use serde::Serialize;
use tokio_postgres::types::Type;

use super::App;
use super::auth::Reader;
use super::input::Query;
use super::reply::{self, Reply};
use crate::db::pool::Share;
use crate::store::Error;
use crate::store::time::Time;

pub fn router() -> Router<App> {
    Router::new().route("/v1/me", get(me))
}

#[derive(Serialize)]
struct Me<'a> {
    shop: &'a str,
    id: &'a str,
    name: &'a str,
    role: &'a str,
    now: Time,
}

async fn me(State(app): State<App>, Reader(actor): Reader, query: Query) -> Reply {
    query.finish()?;
    // The ledger calls a key `key:NAME/ID`.
    let id = actor.name.rsplit('/').next().unwrap_or_default();
    let sql = "select name, role, clock_timestamp() from earmark.api_keys where shop = $1 and id = $2";
    let rows = app.store.query(Share::Reads, sql, &[(&actor.shop, Type::TEXT), (&id, Type::TEXT)]).await?;
    let key = rows.first().ok_or_else(|| Error::refusal("unauthorized", "the API key is unknown or revoked"))?;
    reply::json(&Me { shop: &actor.shop, id, name: key.try_get(0)?, role: key.try_get(1)?, now: Time(key.try_get(2)?) })
}
