//! The feed as Server-Sent Events. The next chunk is made only when the client has taken the last.

use std::fmt::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::response::Response;
use futures_util::stream::unfold;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::tail::Follower;
use super::{Start, authorize_again, filter};
use crate::http::App;
use crate::http::auth::Reader;
use crate::http::openapi;
use crate::http::query::{Param, Query};
use crate::http::reply::{self, HEARTBEAT};
use crate::http::values::{Name, Position};
use crate::store::feed::{Filter, Limit, Page};
use crate::store::{Arg, Error, Refusal};

const CHUNK: Limit = Limit { events: 1000, bytes: 128 * 1024 };
/// How often an idle stream checks its key, and a failing one tries again.
const TICK: Duration = Duration::from_secs(1);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StreamQuery {
    /// A position, or `now`. Default: the oldest event kept.
    #[schemars(with = "Option<String>")]
    after: Option<Param<Start>>,
    /// Only these types, or groups such as `earmark.stock.*`.
    #[serde(default)]
    r#type: Vec<Param<String>>,
    /// Only the events of this reservation, SKU or sale.
    subject: Option<Param<Name>>,
}

pub async fn stream(
    app: App,
    Reader(actor): Reader,
    Query(query): Query<StreamQuery>,
    LastEventId(last): LastEventId,
    caller: Parts,
) -> Result<Response, Error> {
    // A client reconnects to the same URL, so the header overrides `after`.
    let start = last.map(Start::After).or(query.after.map(|start| start.0)).unwrap_or(Start::Oldest);
    let filter = filter(&app, query.r#type, query.subject).await?;
    let follower = app.tails.follow(&app.store, &actor.shop, &app.shutdown)?;
    let after = start.resolve(&app, &actor.shop, follower.newest().await?).await?;
    // Read before the headers go, so that a position which is gone gets its own status.
    let page = follower.read(after, &filter, CHUNK).await?;
    let first = format!("retry: 1000\n{}", render(&page));

    let stream = Stream { app, caller, follower, filter, after: page.next };
    let rest = unfold(Some(stream), async |stream| {
        let mut stream = stream?;
        match stream.app.shutdown.child_token().run_until_cancelled(stream.next_chunk()).await? {
            Ok(chunk) => Some((chunk, Some(stream))),
            Err(refusal) => Some((problem_message(&refusal), None)),
        }
    });
    Ok(reply::server_sent_events(first, rest))
}

pub struct LastEventId(Option<i64>);

impl<S: Sync> FromRequestParts<S> for LastEventId {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Error> {
        let id = parts.headers.get("last-event-id").filter(|value| !value.is_empty());
        let position = id.map(|id| Position::parse(id.to_str().unwrap_or_default())).transpose();
        let fault = |_| Error::invalid("Last-Event-ID must be the id of a message of this stream, which is a position");
        Ok(Self(position.map_err(fault)?.into_sql()))
    }
}

impl aide::OperationInput for LastEventId {
    fn operation_input(context: &mut aide::generate::GenContext, operation: &mut aide::openapi::Operation) {
        let about = "Overrides `after`, so that a client which reconnects misses nothing.";
        openapi::input::header::<String>(context, operation, "Last-Event-ID", about);
    }
}

struct Stream {
    app: App,
    caller: Parts,
    follower: Follower,
    filter: Filter,
    after: i64,
}

impl Stream {
    /// An outage of the database is waited out: only a refusal ends the stream.
    async fn next_chunk(&mut self) -> Result<String, Arc<Refusal>> {
        let started = Instant::now();
        while started.elapsed() < HEARTBEAT {
            match self.next_page().await {
                Ok(page) if page.events.is_empty() => {}
                Ok(page) => return Ok(render(&page)),
                Err(Error::Refused(refusal)) => return Err(refusal),
                Err(error) => {
                    tracing::debug!(%error, "a stream of events is held up");
                    tokio::time::sleep(TICK).await;
                }
            }
        }
        Ok(render(&Page { events: Vec::new(), next: self.after }))
    }

    async fn next_page(&mut self) -> Result<Page, Error> {
        // It reads even where nothing came, and so learns of a feed that has gone back behind its position.
        let _ = tokio::time::timeout(TICK, self.follower.passed(self.after)).await;
        authorize_again(&mut self.caller, &self.app).await?;
        let page = self.follower.read(self.after, &self.filter, CHUNK).await?;
        self.after = page.next;
        Ok(page)
    }
}

/// A `position` moves the client's Last-Event-ID past what was filtered out. Clients trip over a block without data.
fn render(page: &Page) -> String {
    let mut text = String::with_capacity(page.events.iter().map(|event| event.json.len() + 32).sum());
    for event in &page.events {
        let _ = write!(text, "id: {}\ndata: {}\n\n", event.position, event.json);
    }
    if page.events.last().is_none_or(|last| last.position < page.next) {
        let _ = write!(text, "event: position\nid: {0}\ndata: {{\"position\":\"{0}\"}}\n\n", page.next);
    }
    text
}

fn problem_message(refusal: &Refusal) -> String {
    let mut problem = refusal.fields.clone();
    problem.insert("code".into(), refusal.code.as_str().into());
    problem.insert("detail".into(), refusal.detail.as_str().into());
    format!("event: problem\ndata: {}\n\n", Value::Object(problem))
}
