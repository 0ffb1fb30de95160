//! What lets browsers call Earmark directly. `layer` checks buyer tokens and rate limits before a request reaches its
//! handler, which then sees a `Caller`.

mod address;
mod caller;
mod cors;
mod fields;
mod jwt;
mod keyring;
mod layer;
mod limiter;
mod linger;
mod proofs;
mod reservations;
mod routes;
mod settings;
mod tokens;
mod waits;

use std::sync::Arc;

use axum::http::request::Parts;

pub use self::caller::{Caller, Shopper, Viewer};
pub use self::fields::BuyerFields;
pub use self::layer::{GuardLayer, check_again};
use self::limiter::Limiter;
pub use self::limiter::Quota;
pub use self::reservations::{authorize_reserve, release};
pub use self::routes::routes;
pub use self::settings::Settings;
pub use self::waits::Wait;
use crate::batch::{Batcher, Kind};
use crate::store::buyers::OwnReleases;
use crate::store::{Error, Store};

pub struct Guard {
    settings: Settings,
    keyring: Arc<keyring::Keyring>,
    proofs: proofs::Proofs,
    releases: Arc<Batcher<OwnReleases>>,
    waits: Arc<waits::Waits>,
    buyers: Limiter,
    addresses: Limiter,
    keys: Limiter,
    invalid_credentials: Limiter,
    wrong_codes: Limiter,
}

impl Guard {
    pub fn new(store: &Store, settings: Settings) -> Self {
        jwt::install();
        Self {
            keyring: keyring::Keyring::new(store.clone()),
            proofs: proofs::Proofs::new(store.clone()),
            releases: Batcher::new(store.clone(), Kind::Release),
            waits: Arc::default(),
            buyers: Limiter::new("buyer", settings.buyer_rate_limit),
            addresses: Limiter::new("address", settings.address_rate_limit),
            keys: Limiter::new("key", settings.key_rate_limit),
            invalid_credentials: Limiter::new("invalid", settings.invalid_rate_limit),
            wrong_codes: Limiter::new("code", settings.code_rate_limit),
            settings,
        }
    }

    /// None where no origin is listed, so that requests need not pass it.
    pub fn cors(&self) -> Option<tower_http::cors::CorsLayer> {
        (!self.settings.cors_origins.is_empty()).then(|| cors::layer(self.settings.cors_origins.clone()))
    }

    /// Makes this process read the sales' `proof_of_work` afresh.
    pub fn note_sale_changed(&self) {
        self.proofs.forget_settings();
    }

    /// Counts a token's long poll or stream, until the answer is dropped.
    pub fn begin_wait(&self, caller: &Caller) -> Result<Option<Wait>, Error> {
        caller.token().map(|buyer| self.waits.begin(buyer)).transpose()
    }

    /// Whether the request's address has sent so many bad credentials that no new one is looked up for it.
    pub fn distrusts(&self, parts: &Parts) -> bool {
        self.invalid_credentials.is_spent(self.network_of(parts))
    }

    /// Counts a bad credential against the request's address. Valid ones have a limit of their own,
    /// so that someone without one cannot lock out the buyers who share that address.
    pub fn reject(&self, parts: &Parts, refusal: Error) -> Error {
        self.invalid_credentials.take(self.network_of(parts)).map_or_else(Error::from, |_| refusal)
    }

    fn network_of(&self, parts: &Parts) -> Option<std::net::IpAddr> {
        address::client(parts, &self.settings.trusted_proxies).map(address::network)
    }
}
