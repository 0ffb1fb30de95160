//! Webhooks, their attempts and their dead deliveries.

mod history;

use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use self::history::{attempts, dead_deliveries};
use super::App;
use super::auth::Admin;
use super::input::{Body, IdempotencyKey, Nothing, PathName, Query};
use super::openapi::answers::{Attempt, DeadDelivery, DeletedWebhook, Dropped, Resent, TestMessage, Webhook};
use super::openapi::{self, Routes, get, patch, post};
use super::page::Page;
use super::reply::{self, Reply};
use super::values::{Name, Note, Whole, nullable};
use crate::db::pool::Share;
use crate::public_address;
use crate::store::feed::MAX_POSITION;
use crate::store::{Answer, Call, Error};

type Position = Whole<0, MAX_POSITION>;
type BatchSize = Whole<1, 1000>;
type Concurrency = Whole<1, 64>;
type OverlapSeconds = Whole<0, { 30 * 86_400 }>;

pub fn router() -> Routes {
    let operations = [
        post("/v1/webhooks", create, "create_webhook", "Create a webhook")
            .about("The answer has its `secret`. Without a key, an enabled webhook with the same settings is replayed.")
            .example(json!({"url": "https://shop.example/earmark", "types": ["earmark.reservation.*"]}))
            .creates::<Webhook>()
            .refuses(&["events_pruned", "events_lost"]),
        get("/v1/webhooks", list, "list_webhooks", "List webhooks").lists::<Webhook>(),
        get("/v1/webhooks/{id}", read, "get_webhook", "Read a webhook").answers::<Webhook>(),
        patch("/v1/webhooks/{id}", update, "update_webhook", "Change a webhook")
            .about("Changes only what is named.")
            .example(json!({"enabled": true}))
            .answers::<Webhook>()
            .refuses(&["events_pruned", "events_lost"]),
        openapi::delete("/v1/webhooks/{id}", delete, "delete_webhook", "Delete a webhook")
            .about("Its attempts and dead deliveries go with it.")
            .answers::<DeletedWebhook>(),
        post("/v1/webhooks/{id}/test", test, "test_webhook", "Send a test event")
            .about("A worker sends one `earmark.webhook.test` event, without retries.")
            .example(json!({}))
            .answers_with::<TestMessage>(202, "Accepted")
            .refuses(&["wrong_state"]),
        post("/v1/webhooks/{id}/rotate-secret", rotate_secret, "rotate_webhook_secret", "Make a new signing secret")
            .needs_key()
            .example(json!({"overlap_seconds": 3600}))
            .answers::<Webhook>(),
        post("/v1/webhooks/{id}/resend", resend, "resend_webhook", "Send events again")
            .example(json!({}))
            .answers_with::<Resent>(202, "Accepted")
            .refuses(&["events_pruned", "events_lost"]),
        get("/v1/webhooks/{id}/attempts", attempts, "list_attempts", "List a webhook's attempts, newest first")
            .query::<bool>("failed", "Only those that failed.")
            .lists::<Attempt>(),
        get("/v1/webhooks/{id}/dead-deliveries", dead_deliveries, "list_dead_deliveries", "List events given up on")
            .about("Each stays until it is sent again or dropped.")
            .lists::<DeadDelivery>(),
        post("/v1/webhooks/{id}/dead-deliveries/drop", drop_dead, "drop_dead_deliveries", "Drop events given up on")
            .example(json!({"positions": [42]}))
            .answers::<Dropped>(),
    ];
    openapi::tagged("Webhooks", operations)
}

/// An early word to the caller. The workers judge the address again each time they dial.
fn checked_url(app: &App, url: String) -> Result<String, Error> {
    public_address::check_url(&url, app.settings.webhook_allow_private).map_err(Error::invalid)?;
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Create {
    /// `http` or `https`, of up to 2,000 characters. A user and password in it become Basic authentication.
    url: String,
    /// Event types, or families such as `earmark.stock.*`. Default: all.
    types: Option<Vec<Name>>,
    description: Option<Note>,
    /// Sends arrays of up to this many events. Default: single events.
    batch_size: Option<BatchSize>,
    /// Requests under way at once. Default: 16.
    concurrency: Option<Concurrency>,
    /// The position to go on after. Default: the newest.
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
        .opt("after", body.after.as_ref().map(|position| position.0))
        .opt("key", key);
    // SQL numbers only a step of the backlog before it looks for the end of the feed.
    if body.after.is_none() {
        app.store.catch_up(Share::Writes, &actor.shop).await?;
    }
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Update {
    url: Option<String>,
    /// Null for all.
    #[serde(default, deserialize_with = "nullable")]
    types: Option<Option<Vec<Name>>>,
    #[serde(default, deserialize_with = "nullable")]
    description: Option<Option<Note>>,
    /// Null for single events.
    #[serde(default, deserialize_with = "nullable")]
    batch_size: Option<Option<BatchSize>>,
    concurrency: Option<Concurrency>,
    /// `false` pauses it. `true` resumes it, and retries at once whatever waits.
    enabled: Option<bool>,
    /// Moves it back or forward, to go on after this position.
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

async fn delete(State(app): State<App>, Admin(actor): Admin, PathName(id): PathName, query: Query) -> Reply {
    query.finish()?;
    reply::answer(app.store.call(&actor, Call::write("delete_webhook").arg("id", id)).await?)
}

async fn test(State(app): State<App>, Admin(actor): Admin, PathName(id): PathName, _: Body<Nothing>) -> Reply {
    accepted(app.store.call(&actor, Call::write("test_webhook").arg("id", id)).await?)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Rotate {
    /// For how long the former secret signs too. Default: a day.
    overlap_seconds: Option<OverlapSeconds>,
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Resend {
    /// Up to 1,000, dead or delivered. Default: up to 10,000 dead deliveries.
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct DropDead {
    /// Those of the dead deliveries.
    #[schema(min_items = 1, max_items = 1000)]
    positions: Vec<Position>,
}

async fn drop_dead(
    State(app): State<App>,
    Admin(actor): Admin,
    PathName(id): PathName,
    Body(body): Body<DropDead>,
) -> Reply {
    let positions: Vec<_> = body.positions.iter().map(|position| position.0).collect();
    let call = Call::write("drop_dead_deliveries").arg("id", id).arg("positions", positions);
    reply::answer(app.store.call(&actor, call).await?)
}
