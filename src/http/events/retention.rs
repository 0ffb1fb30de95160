//! How long a shop keeps events, idempotency keys and finished reservations.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::http::App;
use crate::http::auth::{Admin, Reader};
use crate::http::input::Body;
use crate::http::openapi::{self, Route, get};
use crate::http::query::NoQuery;
use crate::http::reply::Reply;
use crate::http::resources::Retention;
use crate::http::values::{Whole, nullable};
use crate::store::Call;

pub fn routes() -> Vec<Route> {
    let operations = [
        get("/v1/retention", read, "get_retention", "Read how long things are kept"),
        openapi::put("/v1/retention", put, "put_retention", "Change how long things are kept")
            .about("In days. Null keeps for ever, and what is left out stays.")
            .example(json!({"event_days": 7, "reservation_days": null})),
    ];
    openapi::tagged("Events", operations)
}

async fn read(app: App, Reader(actor): Reader, _: NoQuery) -> Reply<Retention> {
    app.answer(&actor, Call::read("get_retention")).await
}

type Days = Whole<1, 36_500>;

#[derive(Deserialize, JsonSchema)]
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

async fn put(app: App, Admin(actor): Admin, Body(body): Body<PutRetention>) -> Reply<Retention> {
    let call = Call::write("set_retention")
        .opt("event_days", body.event_days)
        .opt("idle_follower_days", body.idle_follower_days)
        .opt("key_days", body.key_days)
        .opt("reservation_days", body.reservation_days);
    app.answer(&actor, call).await
}
