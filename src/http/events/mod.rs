//! The event feed, its named consumers, and how long things are kept.

mod consumers;
mod list;
mod retention;
mod stream;
mod tail;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;

pub use self::tail::Tails;
use crate::http::App;
use crate::http::auth::Reader;
use crate::http::openapi::{self, Route, get};
use crate::http::query::{FromQuery, Param};
use crate::http::values::{Name, Position};
use crate::store::feed::Filter;
use crate::store::{Arg, Error};

pub fn routes() -> Vec<Route> {
    let list = get("/v1/events", list::list, "list_events", "Read the feed")
        .about("Always pass `next` as the next `after`. A filtered page can be short or empty though more follows.");
    let stream = get("/v1/events/stream", stream::stream, "stream_events", "Follow the feed as Server-Sent Events")
        .about(
            "A message's `id` is the position, and its `data` the event. Those with an `event` field are no events: \
             `position` only moves the id, and `problem` ends the stream.",
        )
        .sends("text/event-stream", "A stream that stays open", "id: 42\ndata: {\"specversion\":\"1.0\",…}\n\n");
    let feed = [list, stream].map(|route| route.refuses(&["events_pruned", "events_lost"]));
    openapi::tagged("Events", feed.into_iter().chain(consumers::routes()).chain(retention::routes()))
}

/// Where a read begins.
#[derive(Clone, Copy)]
pub enum Start {
    Oldest,
    After(i64),
    Now,
}

impl FromQuery for Start {
    fn from_query(text: String) -> Result<Self, String> {
        match text.as_str() {
            "now" => Ok(Self::Now),
            digits => Ok(Self::After(Position::parse(digits).map_err(|fault| fault + ", or `now`")?.0)),
        }
    }
}

impl Start {
    async fn resolve(self, app: &App, shop: &str, newest: i64) -> Result<i64, Error> {
        match self {
            Self::Oldest => app.store.pruned_through(shop).await,
            Self::After(position) => Ok(position),
            Self::Now => app.store.await_standby(shop).await.map(|()| newest),
        }
    }
}

async fn filter(app: &App, types: Vec<Param<String>>, subject: Option<Param<Name>>) -> Result<Filter, Error> {
    app.store.filter(&types.into_iter().map(Arg::into_sql).collect::<Vec<_>>(), subject.into_sql()).await
}

/// For requests that outlive the check of their key.
async fn authorize_again(caller: &mut Parts, app: &App) -> Result<(), Error> {
    Reader::from_request_parts(caller, app).await.map(drop)
}
