//! Named consumers: readers of the feed whose position Earmark keeps.

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::http::request::Parts;
use serde::{Deserialize, Deserializer, de};
use serde_json::json;
use serde_json::value::RawValue;
use utoipa::openapi::schema::{ObjectBuilder, OneOfBuilder, Type};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use super::list::{Listing, paged};
use super::tail::Tails;
use super::{Start, position};
use crate::db::pool::Share;
use crate::http::App;
use crate::http::auth::{Admin, Orders, Reader};
use crate::http::input::{Body, PathName, Query};
use crate::http::openapi::answers::{Consumer, DeletedConsumer};
use crate::http::openapi::{self, Routes, get, post, put};
use crate::http::page::Page;
use crate::http::reply::{self, Reply};
use crate::http::values::Whole;
use crate::store::feed::MAX_POSITION;
use crate::store::{Answer, Call, Error};

pub fn router() -> Routes {
    let operations = [
        get("/v1/consumers", list, "list_consumers", "List consumers").lists::<Consumer>(),
        get("/v1/consumers/{name}", read, "get_consumer", "Read a consumer").answers::<Consumer>(),
        put("/v1/consumers/{name}", create, "put_consumer", "Create a consumer")
            .about("It starts at the oldest event kept, unless told. One that exists stays where it is.")
            .example(json!({"from_now": true}))
            .answers::<Consumer>()
            .creates::<Consumer>()
            .refuses(&["events_pruned", "events_lost"]),
        openapi::delete("/v1/consumers/{name}", delete, "delete_consumer", "Delete a consumer")
            .answers::<DeletedConsumer>(),
        paged(get("/v1/consumers/{name}/events", events, "read_consumer", "Read what a consumer has not acknowledged")),
        post("/v1/consumers/{name}/acknowledge", acknowledge, "acknowledge_events", "Mark events as handled")
            .about("It never moves the consumer back.")
            .example(json!({"through": "42"}))
            .answers::<Consumer>()
            .refuses(&["events_lost"]),
        post("/v1/consumers/{name}/rewind", rewind, "rewind_consumer", "Move a consumer to any position kept")
            .example(json!({"after": 0}))
            .answers::<Consumer>()
            .refuses(&["events_pruned", "events_lost"]),
    ];
    openapi::tagged("Events", operations)
}

/// A number, or text as in `next` and `sequence`.
struct Position(i64);

impl<'de> Deserialize<'de> for Position {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        position(<&RawValue>::deserialize(deserializer)?.get().trim_matches('"'))
            .map(Self)
            .ok_or_else(|| de::Error::custom(format_args!("must be a whole number from 0 to {MAX_POSITION}")))
    }
}

impl ToSchema for Position {}

impl PartialSchema for Position {
    fn schema() -> RefOr<Schema> {
        let digits = ObjectBuilder::new().schema_type(Type::String).pattern(Some("^[0-9]+$"));
        OneOfBuilder::new().item(Whole::<0, MAX_POSITION>::schema()).item(digits).into()
    }
}

async fn list(State(app): State<App>, Reader(actor): Reader, mut query: Query) -> Reply {
    let page = Page::read(&mut query, 100)?;
    query.finish()?;
    reply::json(&page.of_view(&app.store, &actor, "consumers", "name", "true").await?)
}

async fn read(State(app): State<App>, Reader(actor): Reader, PathName(name): PathName, query: Query) -> Reply {
    query.finish()?;
    reply::answer(app.store.call(&actor, Call::read("get_consumer").arg("name", name)).await?)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Create {
    /// The position to start after.
    after: Option<Position>,
    /// Starts at the end of the feed. Not with `after`.
    from_now: Option<bool>,
}

async fn create(
    State(app): State<App>,
    Admin(actor): Admin,
    PathName(name): PathName,
    Body(body): Body<Create>,
) -> Reply {
    // SQL numbers only a step of the backlog before it looks for the end of the feed.
    if body.from_now == Some(true) {
        app.store.catch_up(Share::Reads, &actor.shop).await?;
    }
    let call = Call::write("create_consumer")
        .arg("name", name)
        .opt("after", body.after.map(|after| after.0))
        .opt("from_now", body.from_now);
    let answer = app.store.call(&actor, call).await?;
    reply::answer(Answer { replayed: false, created: !answer.replayed, ..answer })
}

async fn delete(State(app): State<App>, Admin(actor): Admin, PathName(name): PathName, query: Query) -> Reply {
    query.finish()?;
    reply::answer(app.store.call(&actor, Call::write("delete_consumer").arg("name", name)).await?)
}

async fn events(
    State(app): State<App>,
    Extension(tails): Extension<Arc<Tails>>,
    Reader(actor): Reader,
    PathName(name): PathName,
    query: Query,
    caller: Parts,
) -> Reply {
    let listing = Listing::read(&app, query).await?;
    let consumer = app.store.call(&actor, Call::read("get_consumer").arg("name", name)).await?.body;
    let after = consumer["position"].as_i64().ok_or_else(|| Error::internal("a consumer has no position"))?;
    listing.answer(&app, &tails, &actor.shop, Start::After(after), caller).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Acknowledge {
    /// A page's `next`, or an event's `sequence`.
    through: Position,
}

async fn acknowledge(
    State(app): State<App>,
    Orders(actor): Orders,
    PathName(name): PathName,
    Body(body): Body<Acknowledge>,
) -> Reply {
    let call = Call::write("acknowledge").arg("name", name).arg("through", body.through.0);
    reply::answer(app.store.call(&actor, call).await?)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Rewind {
    /// The position to go on after. Default: the oldest kept.
    after: Option<Position>,
}

async fn rewind(
    State(app): State<App>,
    Admin(actor): Admin,
    PathName(name): PathName,
    Body(body): Body<Rewind>,
) -> Reply {
    let call = Call::write("rewind_consumer").arg("name", name).opt("after", body.after.map(|after| after.0));
    reply::answer(app.store.call(&actor, call).await?)
}
