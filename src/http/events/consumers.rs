//! Named consumers: readers of the feed whose position Earmark keeps.

use std::sync::Arc;

use axum::extract::State;
use axum::http::request::Parts;
use axum::routing::{get, post};
use axum::{Extension, Router};
use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;

use super::list::Listing;
use super::tail::Tails;
use super::{Start, position};
use crate::db::pool::Share;
use crate::http::App;
use crate::http::auth::{Admin, Orders, Reader};
use crate::http::input::{Body, PathName, Query};
use crate::http::page::Page;
use crate::http::reply::{self, Reply};
use crate::store::feed::MAX_POSITION;
use crate::store::{Answer, Call, Error};

pub fn router() -> Router<App> {
    Router::new()
        .route("/v1/consumers", get(list))
        .route("/v1/consumers/{name}", get(read).put(create).delete(delete))
        .route("/v1/consumers/{name}/events", get(events))
        .route("/v1/consumers/{name}/acknowledge", post(acknowledge))
        .route("/v1/consumers/{name}/rewind", post(rewind))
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

async fn list(State(app): State<App>, Reader(actor): Reader, mut query: Query) -> Reply {
    let page = Page::read(&mut query, 100)?;
    query.finish()?;
    reply::json(&page.of_view(&app.store, &actor, "consumers", "name", "true").await?)
}

async fn read(State(app): State<App>, Reader(actor): Reader, PathName(name): PathName, query: Query) -> Reply {
    query.finish()?;
    reply::answer(app.store.call(&actor, Call::read("get_consumer").arg("name", name)).await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Create {
    after: Option<Position>,
    from_now: Option<bool>,
}

async fn create(
    State(app): State<App>,
    Admin(actor): Admin,
    PathName(name): PathName,
    Body(body): Body<Create>,
) -> Reply {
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
    let listing = Listing::read(query)?;
    let consumer = app.store.call(&actor, Call::read("get_consumer").arg("name", name)).await?.body;
    let after = consumer["position"].as_i64().ok_or_else(|| Error::internal("a consumer has no position"))?;
    listing.answer(&app, &tails, &actor.shop, Start::After(after), caller).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Acknowledge {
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rewind {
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
