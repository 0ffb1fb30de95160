//! The event feed, its named consumers, and how long things are kept.

mod consumers;
mod list;
mod retention;
mod stream;
mod tail;

use std::sync::Arc;

use axum::Extension;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;

use self::tail::Tails;
use super::App;
use super::auth::Reader;
use super::input::Query;
use super::openapi::{self, Operation, Routes, get};
use super::values::Name;
use crate::store::Error;
use crate::store::feed::{Filter, MAX_POSITION};

pub fn router() -> Routes {
    let after = "A position, or `now`. Default: the oldest event kept.";
    let list = get("/v1/events", list::list, "list_events", "Read the feed")
        .about("Always pass `next` as the next `after`. A filtered page can be short or empty though more follows.")
        .query::<String>("after", after);
    let stream = get("/v1/events/stream", stream::stream, "stream_events", "Follow the feed as Server-Sent Events")
        .about(
            "A message's `id` is the position, and its `data` the event. Those with an `event` field are no events: \
             `position` only moves the id, and `problem` ends the stream.",
        )
        .query::<String>("after", after)
        .header::<String>("Last-Event-ID", "Overrides `after`, so that a client which reconnects misses nothing.")
        .sends("text/event-stream", "A stream that stays open", Some("id: 42\ndata: {\"specversion\":\"1.0\",…}\n\n"));
    openapi::tagged("Events", [list::paged(list), filtered(stream)])
        .merge(consumers::router())
        .layer(Extension(Arc::new(Tails::default())))
        .merge(retention::router())
}

/// Where a read begins.
#[derive(Clone, Copy)]
pub enum Start {
    Oldest,
    After(i64),
    Now,
}

impl Start {
    fn read(query: &mut Query) -> Result<Self, Error> {
        match query.text("after")?.as_deref() {
            None => Ok(Self::Oldest),
            Some("now") => Ok(Self::Now),
            Some(text) => position(text).map(Self::After).ok_or_else(|| {
                Error::invalid(format!("after must be `now` or a whole number from 0 to {MAX_POSITION}"))
            }),
        }
    }

    async fn resolve(self, app: &App, shop: &str, newest: i64) -> Result<i64, Error> {
        match self {
            Self::Oldest => app.store.pruned_through(shop).await,
            Self::After(position) => Ok(position),
            Self::Now => app.store.await_standby(shop).await.map(|()| newest),
        }
    }
}

/// Also reads an event's zero-padded `sequence`.
fn position(text: &str) -> Option<i64> {
    text.parse().ok().filter(|position| (0..=MAX_POSITION).contains(position))
}

/// Describes a route that calls `read_filter`.
fn filtered(operation: Operation) -> Operation {
    operation
        .repeated::<String>("type", "Only these types, or groups such as `earmark.stock.*`.")
        .query::<Name>("subject", "Only the events of this reservation, SKU or sale.")
        .refuses(&["events_pruned", "events_lost"])
}

async fn read_filter(app: &App, query: &mut Query) -> Result<Filter, Error> {
    app.store.filter(&query.all("type"), query.name("subject")?).await
}

/// For requests that outlive the check of their key.
async fn authorize_again(caller: &mut Parts, app: &App) -> Result<(), Error> {
    Reader::from_request_parts(caller, app).await.map(drop)
}
