//! The feed as Server-Sent Events. The next chunk is made only when the client has taken the last.

use std::fmt::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Extension;
use axum::extract::State;
use axum::http::request::Parts;
use futures_util::stream::unfold;
use serde_json::Value;

use super::tail::{Follower, Tails};
use super::{Start, authorize_again, position, read_filter};
use crate::http::App;
use crate::http::auth::Reader;
use crate::http::input::Query;
use crate::http::reply::{self, HEARTBEAT, Reply};
use crate::store::feed::{Filter, Limit, Page};
use crate::store::{Error, Refusal};

const CHUNK: Limit = Limit { events: 1000, bytes: 128 * 1024 };
/// How often an idle stream checks its key, and a failing one tries again.
const TICK: Duration = Duration::from_secs(1);

pub async fn stream(
    State(app): State<App>,
    Extension(tails): Extension<Arc<Tails>>,
    Reader(actor): Reader,
    mut query: Query,
    caller: Parts,
) -> Reply {
    let start = Start::read(&mut query)?;
    // A client reconnects to the same URL, so the header overrides `after`.
    let start = last_event_id(&caller)?.map_or(start, Start::After);
    let filter = read_filter(&app, &mut query).await?;
    query.finish()?;

    let follower = tails.follow(&app.store, &actor.shop, &app.shutdown)?;
    let after = start.resolve(&app, &actor.shop, follower.newest().await?).await?;
    // Read before the headers go, so that a position which is gone gets its own status.
    let page = follower.read(after, &filter, CHUNK).await?;
    let first = format!("retry: 1000\n{}", render(&page));

    let stream = Stream { app, caller, follower, filter, after: page.next };
    let rest = unfold(Some(stream), async |stream| {
        let mut stream = stream?;
        match stream.app.shutdown.child_token().run_until_cancelled(stream.next_chunk()).await? {
            Ok(chunk) => Some((chunk, Some(stream))),
            Err(refusal) => Some((last_words(&refusal), None)),
        }
    });
    Ok(reply::server_sent_events(first, rest))
}

fn last_event_id(caller: &Parts) -> Result<Option<i64>, Error> {
    let Some(value) = caller.headers.get("last-event-id").filter(|value| !value.is_empty()) else { return Ok(None) };
    let fault = || Error::invalid("Last-Event-ID must be the id of a message of this stream, which is a position");
    value.to_str().ok().and_then(position).ok_or_else(fault).map(Some)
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

fn last_words(refusal: &Refusal) -> String {
    let mut problem = refusal.fields.clone();
    problem.insert("code".into(), refusal.code.as_str().into());
    problem.insert("detail".into(), refusal.detail.as_str().into());
    format!("event: problem\ndata: {}\n\n", Value::Object(problem))
}
