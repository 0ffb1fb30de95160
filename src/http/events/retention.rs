//! How long a shop keeps events, idempotency keys and finished reservations.

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use serde::Deserialize;

use crate::http::App;
use crate::http::auth::{Admin, Reader};
use crate::http::input::{Body, Query};
use crate::http::reply::{self, Reply};
use crate::http::values::{Whole, nullable};
use crate::store::Call;

pub fn router() -> Router<App> {
    Router::new().route("/v1/retention", get(read).put(put))
}

async fn read(State(app): State<App>, Reader(actor): Reader, query: Query) -> Reply {
    query.finish()?;
    reply::answer(app.store.call(&actor, Call::read("get_retention")).await?)
}

/// Absent leaves a setting alone, and null keeps for ever.
type Days = Option<Option<Whole<1, 36_500>>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PutRetention {
    #[serde(default, deserialize_with = "nullable")]
    event_days: Days,
    #[serde(default, deserialize_with = "nullable")]
    idle_follower_days: Days,
    #[serde(default, deserialize_with = "nullable")]
    key_days: Days,
    #[serde(default, deserialize_with = "nullable")]
    reservation_days: Days,
}

async fn put(State(app): State<App>, Admin(actor): Admin, Body(body): Body<PutRetention>) -> Reply {
    let number = |days: Days| days.map(|days| days.map(|days| days.0));
    let call = Call::write("set_retention")
        .opt("event_days", number(body.event_days))
        .opt("idle_follower_days", number(body.idle_follower_days))
        .opt("key_days", number(body.key_days))
        .opt("reservation_days", number(body.reservation_days));
    reply::answer(app.store.call(&actor, call).await?)
}
