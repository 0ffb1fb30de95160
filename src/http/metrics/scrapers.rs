//! Remembers who has been scraping, since keys are in the database and metrics matter most when it is down.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use axum::extract::FromRequestParts;
use axum::http::header;
use axum::http::request::Parts;

use crate::http::App;
use crate::http::auth::Monitor;
use crate::store::keys::{KeyHash, hash};
use crate::store::{Actor, Error};

/// Prometheus takes a series for stale after as long.
const MEMORY: Duration = Duration::from_secs(300);

/// By the hash of the whole header, with the time of the last scrape.
#[derive(Default)]
pub struct Scrapers(Mutex<HashMap<KeyHash, (Arc<Actor>, Instant)>>);

pub struct Scraper(pub Arc<Actor>);

impl OperationInput for Scraper {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        Monitor::operation_input(context, operation);
    }
}

impl FromRequestParts<App> for Scraper {
    type Rejection = Error;

    async fn from_request_parts(caller: &mut Parts, app: &App) -> Result<Self, Error> {
        let checked = Monitor::from_request_parts(caller, app).await;
        let header = caller.headers.get(header::AUTHORIZATION).map_or(&[][..], |value| value.as_bytes());
        let credentials = hash(header);

        let mut known = app.scrapes.scrapers.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.retain(|_, (_, scraped)| scraped.elapsed() < MEMORY);
        let actor = match (checked, known.remove(&credentials)) {
            (Ok(Monitor(actor)), _) | (Err(Error::Unavailable(_)), Some((actor, _))) => actor,
            (Err(error), _) => return Err(error),
        };
        // One entry for a key, however it is spelled.
        known.retain(|_, (other, _)| *other != actor);
        known.insert(credentials, (actor.clone(), Instant::now()));
        Ok(Self(actor))
    }
}
