//! Named consumers: readers of the feed whose position Earmark keeps.

use axum::http::request::Parts;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::list::{Listing, WaitSeconds};
use super::{Start, filter};
use crate::db::pool::Share;
use crate::http::App;
use crate::http::auth::{Admin, Orders, Reader};
use crate::http::input::{Body, PathName};
use crate::http::openapi::{self, Route, get, post, put};
use crate::http::page::{List, PageSize, Paged};
use crate::http::query::{NoQuery, Param, Query};
use crate::http::reply::{self, Reply};
use crate::http::resources::{Consumer, DeletedConsumer, EventPage};
use crate::http::values::{Name, Position};
use crate::store::{Answer, Call, views};

pub fn routes() -> Vec<Route> {
    let operations = [
        get("/v1/consumers", list, "list_consumers", "List consumers"),
        get("/v1/consumers/{name}", read, "get_consumer", "Read a consumer"),
        put("/v1/consumers/{name}", create, "put_consumer", "Create a consumer")
            .about("It starts at the oldest event kept, unless told. One that exists stays where it is.")
            .example(json!({"from_now": true}))
            .also(201, "Created")
            .refuses(&["events_pruned", "events_lost"]),
        openapi::delete("/v1/consumers/{name}", delete, "delete_consumer", "Delete a consumer"),
        get("/v1/consumers/{name}/events", events, "read_consumer", "Read what a consumer has not acknowledged")
            .refuses(&["events_pruned", "events_lost"]),
        post("/v1/consumers/{name}/acknowledge", acknowledge, "acknowledge_events", "Mark events as handled")
            .about("It never moves the consumer back.")
            .example(json!({"through": "42"}))
            .refuses(&["events_lost"]),
        post("/v1/consumers/{name}/rewind", rewind, "rewind_consumer", "Move a consumer to any position kept")
            .example(json!({"after": 0}))
            .refuses(&["events_pruned", "events_lost"]),
    ];
    openapi::tagged("Events", operations)
}

async fn list(app: App, Reader(actor): Reader, Paged(page, _): Paged) -> Reply<List<Consumer>> {
    reply::json(page.of_view(&app, &actor, views::CONSUMERS).await?)
}

async fn read(app: App, Reader(actor): Reader, PathName(name): PathName, _: NoQuery) -> Reply<Consumer> {
    app.answer(&actor, Call::read("get_consumer").arg("name", name)).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Create {
    /// The position to start after.
    after: Option<Position>,
    /// Starts at the end of the feed. Not with `after`.
    from_now: Option<bool>,
}

async fn create(app: App, Admin(actor): Admin, PathName(name): PathName, Body(body): Body<Create>) -> Reply<Consumer> {
    // SQL numbers only a step of the backlog before it looks for the end of the feed.
    if body.from_now == Some(true) {
        app.store.catch_up(Share::Reads, &actor.shop).await?;
    }
    let call = Call::write("create_consumer").arg("name", name).opt("after", body.after).opt("from_now", body.from_now);
    let answer = app.store.call(&actor, call).await?;
    reply::answer(Answer { replayed: false, created: !answer.replayed, ..answer })
}

async fn delete(app: App, Admin(actor): Admin, PathName(name): PathName, _: NoQuery) -> Reply<DeletedConsumer> {
    app.answer(&actor, Call::write("delete_consumer").arg("name", name)).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Unread {
    /// Only these types, or groups such as `earmark.stock.*`.
    #[serde(default)]
    r#type: Vec<Param<String>>,
    /// Only the events of this reservation, SKU or sale.
    subject: Option<Param<Name>>,
    /// The most events on the page, which also ends past 4 MiB. Default: 100.
    limit: Option<Param<PageSize>>,
    /// Seconds to wait for a first matching event. Default: 0.
    wait: Option<Param<WaitSeconds>>,
}

async fn events(
    app: App,
    Reader(actor): Reader,
    PathName(name): PathName,
    Query(query): Query<Unread>,
    caller: Parts,
) -> Reply<EventPage> {
    let listing = Listing::new(filter(&app, query.r#type, query.subject).await?, query.limit, query.wait);
    let consumer: Consumer = app.store.call(&actor, Call::read("get_consumer").arg("name", name)).await?.body;
    listing.answer(&app, &actor.shop, Start::After(consumer.position), caller).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Acknowledge {
    /// A page's `next`, or an event's `sequence`.
    through: Position,
}

async fn acknowledge(
    app: App,
    Orders(actor): Orders,
    PathName(name): PathName,
    Body(body): Body<Acknowledge>,
) -> Reply<Consumer> {
    let call = Call::write("acknowledge").arg("name", name).arg("through", body.through);
    app.answer(&actor, call).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Rewind {
    /// The position to go on after. Default: the oldest kept.
    after: Option<Position>,
}

async fn rewind(app: App, Admin(actor): Admin, PathName(name): PathName, Body(body): Body<Rewind>) -> Reply<Consumer> {
    let call = Call::write("rewind_consumer").arg("name", name).opt("after", body.after);
    app.answer(&actor, call).await
}
