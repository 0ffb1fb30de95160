//! A page of the feed, perhaps after waiting for one.

use std::time::Duration;

use axum::http::request::Parts;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout_at};

use super::{Start, filter};
use crate::db::pool::Share;
use crate::http::App;
use crate::http::auth::Reader;
use crate::http::page::{PAGE_BYTES, PageSize};
use crate::http::query::{Param, Query};
use crate::http::reply::{self, Reply};
use crate::http::resources::{Event, EventPage};
use crate::http::values::{Name, Whole};
use crate::store::feed::{Filter, Limit, Page};
use crate::store::{Arg, Error};

pub type WaitSeconds = Whole<0, 60>;
/// How long a filtered read goes on searching before it answers with how far it has come.
const SEARCH_TIME: Duration = Duration::from_secs(1);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FeedQuery {
    /// A position, or `now`. Default: the oldest event kept.
    #[schemars(with = "Option<String>")]
    after: Option<Param<Start>>,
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

pub async fn list(app: App, Reader(actor): Reader, Query(query): Query<FeedQuery>, caller: Parts) -> Reply<EventPage> {
    let listing = Listing::new(filter(&app, query.r#type, query.subject).await?, query.limit, query.wait);
    listing.answer(&app, &actor.shop, query.after.map_or(Start::Oldest, |start| start.0), caller).await
}

pub struct Listing {
    filter: Filter,
    limit: Limit,
    wait: Duration,
}

impl Listing {
    pub fn new(filter: Filter, limit: Option<Param<PageSize>>, wait: Option<Param<WaitSeconds>>) -> Self {
        let limit = Limit { events: limit.into_sql().unwrap_or(100) as usize, bytes: PAGE_BYTES };
        Self { filter, limit, wait: Duration::from_secs(wait.into_sql().unwrap_or(0) as u64) }
    }

    pub async fn answer(&self, app: &App, shop: &str, start: Start, mut caller: Parts) -> Reply<EventPage> {
        if self.wait.is_zero() {
            return render(&self.at_once(app, shop, start).await?);
        }
        let page = self.with_wait(app, shop, start).await?;
        // The key may have been revoked during the wait.
        super::authorize_again(&mut caller, app).await?;
        render(&page)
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

    async fn with_wait(&self, app: &App, shop: &str, start: Start) -> Result<Page, Error> {
        let deadline = Instant::now() + self.wait;
        let mut follower = app.tails.follow(&app.store, shop, &app.shutdown)?;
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

fn render(page: &Page) -> Reply<EventPage> {
    let data = page.events.iter().map(|event| RawValue::from_string(event.json.clone()).map(Event));
    reply::json(EventPage { data: data.collect::<Result<_, _>>()?, next: page.next.to_string() })
}
