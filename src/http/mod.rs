//! The HTTP API: a file or a folder for each resource. Handlers check the shape of a request and pass it on.

mod audit;
mod auth;
mod availability;
mod brokers;
mod budget;
mod buyers;
mod cache;
mod console;
mod etag;
mod events;
pub mod guard;
mod health;
mod input;
mod items;
mod ledger;
mod locations;
mod me;
mod metrics;
mod openapi;
mod page;
mod problem;
mod query;
mod reply;
mod reservations;
mod resources;
mod restores;
mod sales;
pub mod server;
mod stock_files;
mod values;
mod waiting;
mod webhooks;

use std::convert::Infallible;
use std::ops::Deref;
use std::sync::Arc;

use axum::Router;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use crate::batch::{Batcher, Kind};
use crate::store::batches::{Confirms, Lookups, Releases, Reserves, Settlements};
use crate::store::{Actor, Call, Error, Store};

#[derive(Default)]
pub struct Settings {
    pub webhook_allow_private: bool,
    pub guard: guard::Settings,
}

#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    store: Store,
    settings: Settings,
    reserves: Arc<Batcher<Reserves>>,
    confirms: Arc<Batcher<Confirms>>,
    releases: Arc<Batcher<Releases>>,
    settlements: Arc<Batcher<Settlements>>,
    lookups: Arc<Batcher<Lookups>>,
    watchers: Arc<waiting::Watchers>,
    outcomes: Arc<sales::Outcomes>,
    public_pages: sales::PublicPages,
    keys: auth::Keys,
    guard: guard::Guard,
    availability: availability::Availability,
    files: stock_files::Turns,
    tails: Arc<events::Tails>,
    scrapes: metrics::Scrapes,
    shutdown: CancellationToken,
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl FromRequestParts<App> for App {
    type Rejection = Infallible;

    async fn from_request_parts(_: &mut Parts, app: &App) -> Result<Self, Infallible> {
        Ok(app.clone())
    }
}

impl aide::OperationInput for App {}

impl App {
    /// Makes the call, and answers as it does.
    async fn answer<T: DeserializeOwned + Serialize>(&self, actor: &Actor, call: Call) -> reply::Reply<T> {
        reply::answer(self.store.call(actor, call).await?)
    }
}

pub fn router(store: Store, shutdown: CancellationToken, settings: Settings) -> Router {
    let app = App(Arc::new(Shared {
        reserves: Batcher::new(store.clone(), Kind::Reserve),
        confirms: Batcher::new(store.clone(), Kind::Confirm),
        releases: Batcher::new(store.clone(), Kind::Release),
        settlements: Batcher::new(store.clone(), Kind::Settle),
        lookups: Batcher::new(store.clone(), Kind::Lookup),
        watchers: Arc::default(),
        outcomes: sales::Outcomes::start(store.clone(), shutdown.clone()),
        public_pages: sales::PublicPages::default(),
        keys: auth::Keys::default(),
        guard: guard::Guard::new(&store, settings.guard.clone()),
        availability: availability::Availability::default(),
        files: stock_files::Turns::default(),
        tails: Arc::default(),
        scrapes: metrics::Scrapes::default(),
        store,
        settings,
        shutdown,
    }));
    let resources = [
        items::routes,
        locations::routes,
        sales::routes,
        reservations::routes,
        waiting::routes,
        guard::routes,
        buyers::routes,
        stock_files::routes,
        events::routes,
        webhooks::routes,
        brokers::routes,
        ledger::routes,
        health::routes,
        audit::routes,
        restores::routes,
        me::routes,
        metrics::routes,
    ];
    let router = openapi::publish(|| resources.iter().flat_map(|routes| routes()).collect())
        .merge(console::router())
        .fallback(async || Error::refusal("not_found", "there is no such route"))
        .method_not_allowed_fallback(async || {
            Error::refusal("method_not_allowed", "this route does not take that method")
        })
        .layer(guard::GuardLayer(app.clone()));
    match app.guard.cors() {
        Some(cors) => router.layer(cors).with_state(app),
        None => router.with_state(app),
    }
}
