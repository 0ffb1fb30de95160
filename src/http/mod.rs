//! The HTTP API: a file or a folder for each resource. Handlers check the shape of a request and pass it on.

mod audit;
mod auth;
mod availability;
mod blocked_buyers;
mod budget;
mod cache;
mod console;
pub mod door;
mod events;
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
mod reply;
mod reservations;
mod restores;
mod sales;
pub mod server;
mod stock_files;
mod values;
mod waiting;
mod webhooks;

use std::ops::Deref;
use std::sync::Arc;

use axum::Router;
use tokio_util::sync::CancellationToken;

use crate::batch::{Batcher, Kind};
use crate::store::batches::{Confirms, Lookups, Releases, Reserves, Settlements};
use crate::store::{Error, Store};

#[derive(Default)]
pub struct Settings {
    pub webhook_allow_private: bool,
    pub door: door::Settings,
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
    keys: auth::Keys,
    door: door::Door,
    availability: availability::Availability,
    files: stock_files::Turns,
    shutdown: CancellationToken,
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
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
        keys: auth::Keys::default(),
        door: door::Door::new(&store, settings.door.clone()),
        availability: availability::Availability::default(),
        files: stock_files::Turns::default(),
        store,
        settings,
        shutdown,
    }));
    let routes = openapi::Routes::default()
        .merge(audit::router())
        .merge(restores::router())
        .merge(console::router().into())
        .merge(door::router())
        .merge(blocked_buyers::router())
        .merge(events::router())
        .merge(health::router())
        .merge(items::router())
        .merge(ledger::router())
        .merge(locations::router())
        .merge(me::router())
        .merge(metrics::router())
        .merge(reservations::router())
        .merge(sales::router())
        .merge(stock_files::router())
        .merge(waiting::router())
        .merge(webhooks::router());
    openapi::publish(routes)
        .fallback(async || Error::refusal("not_found", "there is no such route"))
        .method_not_allowed_fallback(async || {
            Error::refusal("method_not_allowed", "this route does not take that method")
        })
        .layer(door::GateLayer(app.clone()))
        .with_state(app)
}
