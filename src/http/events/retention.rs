//! How long a shop keeps events, idempotency keys and finished reservations.

use axum::extract::State;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use crate::http::App;
use crate::http::auth::{Admin, Reader};
use crate::http::input::{Body, Query};
use crate::http::openapi::answers::Retention;
use crate::http::openapi::{self, Routes, get};
use crate::http::reply::{self, Reply};
use crate::http::values::{Whole, nullable};
use crate::store::Call;

pub fn router() -> Routes {
    let operations = [
        get("/v1/retention", read, "get_retention", "Read how long things are kept").answers::<Retention>(),
        openapi::put("/v1/retention", put, "put_retention", "Change how long things are kept")
            .about("In days. Null keeps for ever, and what is left out stays.")
            .example(json!({"event_days": 7, "reservation_days": null}))
            .answers::<Retention>(),
    ];
    openapi::tagged("Events", operations)
}

async fn read(State(app): State<App>, Reader(actor): Reader, query: Query) -> Reply {
    query.finish()?;
    reply::answer(app.store.call(&actor, Call::read("get_retention")).await?)
}

type Days = Whole<1, 36_500>;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PutRetention {
    #[serde(default, deserialize_with = "nullable")]
    event_days: Option<Option<Days>>,
    /// How long a consumer that does not move can hold events back.
    #[serde(default, deserialize_with = "nullable")]
    idle_follower_days: Option<Option<Days>>,
    /// Idempotency keys. A request repeated later than this is carried out again.
    #[serde(default, deserialize_with = "nullable")]
    key_days: Option<Option<Days>>,
    /// Finished reservations, from their last change. A paid one also stays as long as the keys do.
    #[serde(default, deserialize_with = "nullable")]
    reservation_days: Option<Option<Days>>,
}

async fn put(State(app): State<App>, Admin(actor): Admin, Body(body): Body<PutRetention>) -> Reply {
    let number = |days: Option<Option<Days>>| days.map(|days| days.map(|days| days.0));
    let call = Call::write("set_retention")
        .opt("event_days", number(body.event_days))
        .opt("idle_follower_days", number(body.idle_follower_days))
        .opt("key_days", number(body.key_days))
        .opt("reservation_days", number(body.reservation_days));
    reply::answer(app.store.call(&actor, call).await?)
}
