use axum::Router;
use axum::extract::State;
use axum::routing::{MethodRouter, get, post};
use serde::Deserialize;

use super::App;
use super::auth::{Admin, Reader};
use super::availability::CachedRead;
use super::input::{Body, PathName, Query};
use super::page::Page;
use super::reply::{self, Reply};
use super::values::{Document, HoldCount, HoldSeconds, LineLength, Moment, Name, Quantity, nullable};
use crate::store::Call;

pub fn router() -> Router<App> {
    Router::new()
        .route("/v1/sales", get(list))
        .route("/v1/sales/{sale}", get(read).put(put))
        .route("/v1/sales/{sale}/pause", steer("pause_sale"))
        .route("/v1/sales/{sale}/resume", steer("resume_sale"))
        .route("/v1/sales/{sale}/end", steer("end_sale"))
}

async fn list(State(app): State<App>, Reader(actor): Reader, mut query: Query) -> Reply {
    let page = Page::read(&mut query, 100)?;
    query.finish()?;
    reply::json(&page.list(app.store.list(&actor, page.of(Call::read("find_sales"))).await?, "sale"))
}

async fn read(
    State(app): State<App>,
    Reader(actor): Reader,
    PathName(sale): PathName,
    read: CachedRead,
    query: Query,
) -> Reply {
    query.finish()?;
    read.answer(&app, &actor, async {
        Ok(app.store.call(&actor, Call::read("get_sale").arg("sale", sale)).await?.body)
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PutSale {
    items: Option<Document>,
    #[serde(default, deserialize_with = "nullable")]
    starts_at: Option<Option<Moment>>,
    #[serde(default, deserialize_with = "nullable")]
    ends_at: Option<Option<Moment>>,
    hold_seconds: Option<HoldSeconds>,
    #[serde(default, deserialize_with = "nullable")]
    limit_per_buyer: Option<Option<Quantity>>,
    mode: Option<Name>,
    draws_at: Option<Moment>,
    max_waiting: Option<LineLength>,
    max_wait_seconds: Option<HoldSeconds>,
    #[serde(default, deserialize_with = "nullable")]
    holds_per_buyer: Option<Option<HoldCount>>,
}

async fn put(
    State(app): State<App>,
    Admin(actor): Admin,
    PathName(sale): PathName,
    Body(body): Body<PutSale>,
) -> Reply {
    let call = Call::write("put_sale")
        .arg("sale", sale)
        .opt("items", body.items.map(|items| items.0))
        .opt("starts_at", body.starts_at.map(|moment| moment.map(|moment| moment.0)))
        .opt("ends_at", body.ends_at.map(|moment| moment.map(|moment| moment.0)))
        .opt("hold_seconds", body.hold_seconds.map(|seconds| seconds.0))
        .opt("limit_per_buyer", body.limit_per_buyer.map(|limit| limit.map(|limit| limit.0)))
        .opt("mode", body.mode.map(|mode| mode.0))
        .opt("draws_at", body.draws_at.map(|moment| moment.0))
        .opt("max_waiting", body.max_waiting.map(|length| length.0))
        .opt("max_wait_seconds", body.max_wait_seconds.map(|seconds| seconds.0))
        .opt("holds_per_buyer", body.holds_per_buyer.map(|count| count.map(|count| count.0)));
    reply::answer(app.store.call(&actor, call).await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Nothing {}

fn steer(function: &'static str) -> MethodRouter<App> {
    post(async move |State(app): State<App>, Admin(actor): Admin, PathName(sale): PathName, _: Body<Nothing>| {
        reply::answer(app.store.call(&actor, Call::write(function).arg("sale", sale)).await?)
    })
}
