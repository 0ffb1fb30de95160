//! A page of the feed, perhaps after waiting for one.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::Response;
use tokio::time::{Instant, timeout_at};

use super::tail::Tails;
use super::{Start, filtered, read_filter};
use crate::db::pool::Share;
use crate::http::App;
use crate::http::auth::Reader;
use crate::http::input::Query;
use crate::http::openapi::Operation;
use crate::http::openapi::answers::EventPage;
use crate::http::page::{MAX_LIMIT, PAGE_BYTES, PageSize};
use crate::http::reply::{self, Reply};
use crate::http::values::Whole;
use crate::store::Error;
use crate::store::feed::{Filter, Limit, Page};

const MAX_WAIT_SECONDS: i64 = 60;
/// How long a filtered read goes on searching before it answers with how far it has come.
const SEARCH_TIME: Duration = Duration::from_secs(1);

pub async fn list(
    State(app): State<App>,
    Extension(tails): Extension<Arc<Tails>>,
    Reader(actor): Reader,
    mut query: Query,
    caller: Parts,
) -> Reply {
    let start = Start::read(&mut query)?;
    Listing::read(&app, query).await?.answer(&app, &tails, &actor.shop, start, caller).await
}

/// Describes a route that answers with a `Listing`.
pub fn paged(operation: Operation) -> Operation {
    filtered(operation)
        .query::<PageSize>("limit", "The most events on the page, which also ends past 4 MiB. Default: 100.")
        .query::<Whole<0, MAX_WAIT_SECONDS>>("wait", "Seconds to wait for a first matching event. Default: 0.")
        .answers::<EventPage>()
}

pub struct Listing {
    filter: Filter,
    limit: Limit,
    wait: Duration,
}

impl Listing {
    pub async fn read(app: &App, mut query: Query) -> Result<Self, Error> {
        let filter = read_filter(app, &mut query).await?;
        let events = query.number("limit", 1, MAX_LIMIT)?.unwrap_or(100) as usize;
        let wait = Duration::from_secs(query.number("wait", 0, MAX_WAIT_SECONDS)?.unwrap_or(0) as u64);
        query.finish()?;
        Ok(Self { filter, limit: Limit { events, bytes: PAGE_BYTES }, wait })
    }

    pub async fn answer(&self, app: &App, tails: &Arc<Tails>, shop: &str, start: Start, mut caller: Parts) -> Reply {
        if self.wait.is_zero() {
            return Ok(render(&self.at_once(app, shop, start).await?));
        }
        let page = self.patiently(app, tails, shop, start).await?;
        // The key may have been revoked during the wait.
        super::authorize_again(&mut caller, app).await?;
        Ok(render(&page))
    }

    async fn at_once(&self, app: &App, shop: &str, start: Start) -> Result<Page, Error> {
        // Numbering what has committed lets a caller read its own writes, with or without workers.
        let newest = app.store.catch_up(Share::Reads, shop).await?;
        let deadline = Instant::now() + SEARCH_TIME;
        let mut page = Page { events: Vec::new(), next: start.resolve(app, shop, newest).await? };
        let mut left = self.limit;
        // A position past the end goes to SQL too, which refuses it.
        while page.next != newest {
            let more = app.store.scan_events(Share::Reads, shop, Some(page.next), &self.filter, left).await?;
            left.events -= more.events.len();
            left.bytes = left.bytes.saturating_sub(more.events.iter().map(|event| event.json.len()).sum());
            page.events.extend(more.events);
            page.next = more.next;
            if page.next > newest || left.events == 0 || left.bytes == 0 || Instant::now() > deadline {
                break;
            }
        }
        Ok(page)
    }

    async fn patiently(&self, app: &App, tails: &Arc<Tails>, shop: &str, start: Start) -> Result<Page, Error> {
        let deadline = Instant::now() + self.wait;
        let mut follower = tails.follow(&app.store, shop, &app.shutdown)?;
        let mut after = start.resolve(app, shop, follower.newest().await?).await?;
        loop {
            let page = follower.read(after, &self.filter, self.limit).await?;
            after = page.next;
            if !page.events.is_empty() || Instant::now() >= deadline {
                return Ok(page);
            }
            let more = app.shutdown.run_until_cancelled(timeout_at(deadline, follower.passed(after))).await;
            if !matches!(more, Some(Ok(()))) {
                return Ok(page);
            }
        }
    }
}

fn render(page: &Page) -> Response {
    let mut body = String::with_capacity(page.events.iter().map(|event| event.json.len() + 1).sum::<usize>() + 64);
    body += r#"{"data":["#;
    for (index, event) in page.events.iter().enumerate() {
        if index > 0 {
            body.push(',');
        }
        body += &event.json;
    }
    body += &format!(r#"],"next":"{}"}}"#, page.next);
    reply::document(StatusCode::OK, "application/json", body.into())
}
