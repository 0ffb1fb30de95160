//! Webhooks, their attempts and their dead deliveries.

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio_postgres::types::Type;

use super::App;
use super::auth::Admin;
use super::input::{Body, IdempotencyKey, PathName, Query};
use super::page::{List, MAX_LIMIT, Page};
use super::reply::{self, Reply};
use super::values::{Name, Note, Whole, nullable};
use crate::db::pool::Share;
use crate::store::time::Time;
use crate::store::{Answer, Call, Error};
use crate::worker::delivery::address;

const MAX_POSITION: i64 = 9_000_000_000_000_000_000;

type Position = Whole<0, MAX_POSITION>;
type BatchSize = Whole<1, 1000>;
type Concurrency = Whole<1, 64>;

pub fn router() -> Router<App> {
    Router::new()
        .route("/v1/webhooks", get(list).post(create))
        .route("/v1/webhooks/{id}", get(read).patch(update).delete(delete))
        .route("/v1/webhooks/{id}/test", post(test))
        .route("/v1/webhooks/{id}/rotate-secret", post(rotate_secret))
        .route("/v1/webhooks/{id}/resend", post(resend))
        .route("/v1/webhooks/{id}/attempts", get(attempts))
        .route("/v1/webhooks/{id}/dead-deliveries", get(dead_deliveries))
}

/// An early word to the caller. The workers judge the address again each time they dial.
fn checked_url(app: &App, url: String) -> Result<String, Error> {
    address::check_url(&url, app.settings.webhook_allow_private).map_err(Error::invalid)?;
    Ok(url)
}

fn texts(types: Vec<Name>) -> Vec<String> {
    types.into_iter().map(|name| name.0).collect()
}

fn accepted(answer: Answer<serde_json::Value>) -> Reply {
    let mut response = reply::answer(answer)?;
    *response.status_mut() = StatusCode::ACCEPTED;
    Ok(response)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Create {
    url: String,
    types: Option<Vec<Name>>,
    description: Option<Note>,
    batch_size: Option<BatchSize>,
    concurrency: Option<Concurrency>,
    after: Option<Position>,
}

async fn create(
    State(app): State<App>,
    Admin(actor): Admin,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<Create>,
) -> Reply {
    let call = Call::write("create_webhook")
        .arg("url", checked_url(&app, body.url)?)
        .opt("types", body.types.map(texts))
        .opt("description", body.description.map(|note| note.0))
        .opt("batch_size", body.batch_size.map(|size| size.0))
        .opt("concurrency", body.concurrency.map(|most| most.0))
        .opt("after", body.after.map(|position| position.0))
        .opt("key", key);
    // Numbering what has committed keeps the caller's earlier writes out of the new webhook.
    app.store
        .query(Share::Writes, "select earmark_core.work($1, 'events', '{}')", &[(&actor.shop, Type::TEXT)])
        .await?;
    reply::answer(Answer { created: true, ..app.store.call(&actor, call).await? })
}

async fn list(State(app): State<App>, Admin(actor): Admin, mut query: Query) -> Reply {
    let page = Page::read(&mut query, 100)?;
    query.finish()?;
    let mut list = page.of_view(&app.store, &actor, "endpoints", "id", "kind = 'webhook'").await?;
    for webhook in list.data.iter_mut().filter_map(|webhook| webhook.as_object_mut()) {
        webhook.shift_remove("kind");
    }
    reply::json(&list)
}

async fn read(State(app): State<App>, Admin(actor): Admin, PathName(id): PathName, query: Query) -> Reply {
    query.finish()?;
    reply::answer(app.store.call(&actor, Call::read("get_webhook").arg("id", id)).await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Update {
    url: Option<String>,
    #[serde(default, deserialize_with = "nullable")]
    types: Option<Option<Vec<Name>>>,
    #[serde(default, deserialize_with = "nullable")]
    description: Option<Option<Note>>,
    #[serde(default, deserialize_with = "nullable")]
    batch_size: Option<Option<BatchSize>>,
    concurrency: Option<Concurrency>,
    enabled: Option<bool>,
    after: Option<Position>,
}

async fn update(
    State(app): State<App>,
    Admin(actor): Admin,
    PathName(id): PathName,
    Body(body): Body<Update>,
) -> Reply {
    let call = Call::write("update_webhook")
        .arg("id", id)
        .opt("url", body.url.map(|url| checked_url(&app, url)).transpose()?)
        .opt("types", body.types.map(|types| types.map(texts)))
        .opt("description", body.description.map(|note| note.map(|note| note.0)))
        .opt("batch_size", body.batch_size.map(|size| size.map(|size| size.0)))
        .opt("concurrency", body.concurrency.map(|most| most.0))
        .opt("enabled", body.enabled)
        .opt("after", body.after.map(|position| position.0));
    reply::answer(app.store.call(&actor, call).await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Nothing {}

async fn delete(State(app): State<App>, Admin(actor): Admin, PathName(id): PathName, query: Query) -> Reply {
    query.finish()?;
    reply::answer(app.store.call(&actor, Call::write("delete_webhook").arg("id", id)).await?)
}

async fn test(State(app): State<App>, Admin(actor): Admin, PathName(id): PathName, _: Body<Nothing>) -> Reply {
    accepted(app.store.call(&actor, Call::write("test_webhook").arg("id", id)).await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rotate {
    overlap_seconds: Option<Whole<0, { 30 * 86_400 }>>,
}

async fn rotate_secret(
    State(app): State<App>,
    Admin(actor): Admin,
    PathName(id): PathName,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<Rotate>,
) -> Reply {
    let call = Call::write("rotate_webhook_secret")
        .arg("key", key)
        .arg("id", id)
        .opt("overlap_seconds", body.overlap_seconds.map(|seconds| seconds.0));
    reply::answer(app.store.call(&actor, call).await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Resend {
    positions: Option<Vec<Position>>,
}

async fn resend(
    State(app): State<App>,
    Admin(actor): Admin,
    PathName(id): PathName,
    Body(body): Body<Resend>,
) -> Reply {
    let positions = body.positions.map(|positions| positions.iter().map(|position| position.0).collect::<Vec<_>>());
    accepted(app.store.call(&actor, Call::write("resend_webhook").arg("id", id).opt("positions", positions)).await?)
}

/// A page of a list whose cursor is a plain number.
struct NumberedPage {
    after: Option<i64>,
    limit: i64,
}

impl NumberedPage {
    fn read(query: &mut Query) -> Result<Self, Error> {
        Ok(Self {
            after: query.number("after", 0, MAX_POSITION)?,
            limit: query.number("limit", 1, MAX_LIMIT)?.unwrap_or(100),
        })
    }

    fn of(&self, call: Call) -> Call {
        call.opt("after", self.after).arg("max_rows", self.limit + 1)
    }

    fn reply<T: Serialize>(&self, mut data: Vec<T>, cursor: impl Fn(&T) -> String) -> Reply {
        let more = data.len() as i64 > self.limit;
        data.truncate(self.limit as usize);
        let next = data.last().filter(|_| more).map(cursor);
        reply::json(&List { data, next })
    }
}

async fn attempts(State(app): State<App>, Admin(actor): Admin, PathName(id): PathName, mut query: Query) -> Reply {
    let page = NumberedPage::read(&mut query)?;
    let call = page.of(Call::read("find_attempts").arg("id", id).opt("failed", query.flag("failed")?));
    query.finish()?;
    page.reply(app.store.list(&actor, call).await?, |attempt| attempt["attempt"].to_string())
}

#[derive(Deserialize, Serialize)]
struct DeadDelivery {
    position: i64,
    subject: String,
    attempts: u32,
    last_error: Option<String>,
    died_at: Time,
    /// Raw, so that its metadata comes back digit for digit.
    event: Box<RawValue>,
}

async fn dead_deliveries(
    State(app): State<App>,
    Admin(actor): Admin,
    PathName(id): PathName,
    mut query: Query,
) -> Reply {
    let page = NumberedPage::read(&mut query)?;
    query.finish()?;
    let rows = app.store.rows(&actor, page.of(Call::read("find_dead_deliveries").arg("id", id))).await?;
    let dead: Vec<DeadDelivery> = rows.iter().map(|row| serde_json::from_str(row)).collect::<Result<_, _>>()?;
    page.reply(dead, |dead| dead.position.to_string())
}
