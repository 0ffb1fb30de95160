//! The event feed, its named consumers, and how long things are kept.

mod consumers;
mod list;
mod retention;
mod stream;
mod tail;

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::routing::get;
use axum::{Extension, Router};

use self::tail::Tails;
use super::App;
use super::auth::Reader;
use super::input::Query;
use crate::store::Error;
use crate::store::feed::{Filter, MAX_POSITION};

pub fn router() -> Router<App> {
    Router::new()
        .route("/v1/events", get(list::list))
        .route("/v1/events/stream", get(stream::stream))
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
            Self::Now => Ok(newest),
        }
    }
}

/// Also reads an event's zero-padded `sequence`.
fn position(text: &str) -> Option<i64> {
    text.parse().ok().filter(|position| (0..=MAX_POSITION).contains(position))
}

fn read_filter(query: &mut Query) -> Result<Filter, Error> {
    Filter::new(&query.all("type"), query.name("subject")?)
}

/// For requests that outlive the check of their key.
async fn authorize_again(caller: &mut Parts, app: &App) -> Result<(), Error> {
    Reader::from_request_parts(caller, app).await.map(drop)
}
