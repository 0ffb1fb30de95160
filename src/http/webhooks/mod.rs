//! Webhooks, their attempts and their dead deliveries.

mod history;

use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use self::history::{attempts, dead_deliveries};
use crate::db::pool::Share;
use crate::http::App;
use crate::http::auth::Admin;
use crate::http::input::{Body, IdempotencyKey, PathName};
use crate::http::openapi::{self, Route, get, patch, post};
use crate::http::page::{List, Paged};
use crate::http::query::NoQuery;
use crate::http::reply::{self, Reply};
use crate::http::resources::{DeletedWebhook, Dropped, Resent, TestMessage, Webhook};
use crate::http::values::{Name, Note, Nothing, Position, Whole, nullable};
use crate::public_address;
use crate::store::{Answer, Call, Error, views};

type BatchSize = Whole<1, 1000>;
type Concurrency = Whole<1, 64>;
type OverlapSeconds = Whole<0, { 30 * 86_400 }>;

pub fn routes() -> Vec<Route> {
    let operations = [
        post("/v1/webhooks", create, "create_webhook", "Create a webhook")
            .about("The answer has its `secret`. Without a key, an enabled webhook with the same settings is replayed.")
            .example(json!({"url": "https://shop.example/earmark", "types": ["earmark.reservation.*"]}))
            .status(201, "Created")
            .refuses(&["events_pruned", "events_lost"]),
        get("/v1/webhooks", list, "list_webhooks", "List webhooks"),
        get("/v1/webhooks/{id}", read, "get_webhook", "Read a webhook"),
        patch("/v1/webhooks/{id}", update, "update_webhook", "Change a webhook")
            .about("Changes only what is named.")
            .example(json!({"enabled": true}))
            .refuses(&["events_pruned", "events_lost"]),
        openapi::delete("/v1/webhooks/{id}", delete, "delete_webhook", "Delete a webhook")
            .about("Its attempts and dead deliveries go with it."),
        post("/v1/webhooks/{id}/test", test, "test_webhook", "Send a test event")
            .about("A worker sends one `earmark.webhook.test` event, without retries.")
            .example(json!({}))
            .status(202, "Accepted")
            .refuses(&["wrong_state"]),
        post("/v1/webhooks/{id}/rotate-secret", rotate_secret, "rotate_webhook_secret", "Make a new signing secret")
            .needs_key()
            .example(json!({"overlap_seconds": 3600})),
        post("/v1/webhooks/{id}/resend", resend, "resend_webhook", "Send events again")
            .example(json!({}))
            .status(202, "Accepted")
            .refuses(&["events_pruned", "events_lost"]),
        get("/v1/webhooks/{id}/attempts", attempts, "list_attempts", "List a webhook's attempts, newest first"),
        get("/v1/webhooks/{id}/dead-deliveries", dead_deliveries, "list_dead_deliveries", "List events given up on")
            .about("Each stays until it is sent again or dropped."),
        post("/v1/webhooks/{id}/dead-deliveries/drop", drop_dead, "drop_dead_deliveries", "Drop events given up on")
            .example(json!({"positions": [42]})),
    ];
    openapi::tagged("Webhooks", operations)
}

/// An early word to the caller. The workers judge the address again each time they dial.
fn checked_url(app: &App, url: String) -> Result<String, Error> {
    public_address::check_url(&url, app.settings.webhook_allow_private).map_err(Error::invalid)?;
    Ok(url)
}

#[derive(Deserialize, JsonSchema)]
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
    app: App,
    Admin(actor): Admin,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<Create>,
) -> Reply<Webhook> {
    let from_now = body.after.is_none();
    let call = Call::write("create_webhook")
        .arg("url", checked_url(&app, body.url)?)
        .opt("types", body.types)
        .opt("description", body.description)
        .opt("batch_size", body.batch_size)
        .opt("concurrency", body.concurrency)
        .opt("after", body.after)
        .opt("key", key);
    // SQL numbers only a step of the backlog before it looks for the end of the feed.
    if from_now {
        app.store.catch_up(Share::Writes, &actor.shop).await?;
    }
    reply::answer(Answer { created: true, ..app.store.call(&actor, call).await? })
}

async fn list(app: App, Admin(actor): Admin, Paged(page, _): Paged) -> Reply<List<Webhook>> {
    reply::json(page.of_view(&app, &actor, views::WEBHOOKS).await?)
}

async fn read(app: App, Admin(actor): Admin, PathName(id): PathName, _: NoQuery) -> Reply<Webhook> {
    app.answer(&actor, Call::read("get_webhook").arg("id", id)).await
}

#[derive(Deserialize, JsonSchema)]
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

async fn update(app: App, Admin(actor): Admin, PathName(id): PathName, Body(body): Body<Update>) -> Reply<Webhook> {
    let call = Call::write("update_webhook")
        .arg("id", id)
        .opt("url", body.url.map(|url| checked_url(&app, url)).transpose()?)
        .opt("types", body.types)
        .opt("description", body.description)
        .opt("batch_size", body.batch_size)
        .opt("concurrency", body.concurrency)
        .opt("enabled", body.enabled)
        .opt("after", body.after);
    app.answer(&actor, call).await
}

async fn delete(app: App, Admin(actor): Admin, PathName(id): PathName, _: NoQuery) -> Reply<DeletedWebhook> {
    app.answer(&actor, Call::write("delete_webhook").arg("id", id)).await
}

async fn test(app: App, Admin(actor): Admin, PathName(id): PathName, _: Body<Nothing>) -> Reply<TestMessage> {
    Ok(app.answer(&actor, Call::write("test_webhook").arg("id", id)).await?.with_status(StatusCode::ACCEPTED))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Rotate {
    /// For how long the former secret signs too. Default: a day.
    overlap_seconds: Option<OverlapSeconds>,
}

async fn rotate_secret(
    app: App,
    Admin(actor): Admin,
    PathName(id): PathName,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<Rotate>,
) -> Reply<Webhook> {
    let call =
        Call::write("rotate_webhook_secret").arg("key", key).arg("id", id).opt("overlap_seconds", body.overlap_seconds);
    app.answer(&actor, call).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Resend {
    /// Up to 1,000, dead or delivered. Default: up to 10,000 dead deliveries.
    positions: Option<Vec<Position>>,
}

async fn resend(app: App, Admin(actor): Admin, PathName(id): PathName, Body(body): Body<Resend>) -> Reply<Resent> {
    Ok(app
        .answer(&actor, Call::write("resend_webhook").arg("id", id).opt("positions", body.positions))
        .await?
        .with_status(StatusCode::ACCEPTED))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DropDead {
    /// Those of the dead deliveries.
    #[schemars(length(min = 1, max = 1000))]
    positions: Vec<Position>,
}

async fn drop_dead(
    app: App,
    Admin(actor): Admin,
    PathName(id): PathName,
    Body(body): Body<DropDead>,
) -> Reply<Dropped> {
    let call = Call::write("drop_dead_deliveries").arg("id", id).arg("positions", body.positions);
    app.answer(&actor, call).await
}
