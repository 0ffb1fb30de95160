//! Who is calling, and whether their key's role allows the route.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};

use super::cache::Cache;
use super::{App, openapi};
use crate::store::keys::{KEY_CACHE_LIFE, Key, KeyHash, hash};
use crate::store::{Actor, Error};

pub struct Keys {
    cache: Cache<KeyHash, Option<Arc<Key>>>,
    /// Those that have worked here. They are looked up even for an address that sends bad ones.
    familiar: Mutex<HashSet<KeyHash>>,
}

impl Default for Keys {
    fn default() -> Self {
        Self { cache: Cache::new(KEY_CACHE_LIFE, 10_000), familiar: Mutex::default() }
    }
}

impl Keys {
    fn familiar(&self) -> MutexGuard<'_, HashSet<KeyHash>> {
        self.familiar.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The API key or buyer token.
pub fn credential(headers: &HeaderMap) -> Option<&[u8]> {
    let (scheme, credential) = headers.get(header::AUTHORIZATION)?.as_bytes().split_at_checked(7)?;
    scheme.eq_ignore_ascii_case(b"bearer ").then(|| credential.trim_ascii())
}

pub async fn find_key(parts: &Parts, app: &App) -> Result<Arc<Key>, Error> {
    let missing = || Error::refusal("unauthorized", "send an API key, as the header Authorization: Bearer KEY");
    let hash = hash(credential(&parts.headers).ok_or_else(missing)?);
    let fetch = async || {
        if app.guard.distrusts(parts) && !app.keys.familiar().contains(&hash) {
            return Ok(None);
        }
        let key = app.store.find_key(&hash).await?;
        app.keys.familiar().extend(key.is_some().then_some(hash));
        Ok(key.map(Arc::new))
    };
    let key = app.keys.cache.get(hash, 0, fetch).await?;
    key.inspect(|key| crate::metrics::request::note_caller(parts, &key.actor.shop))
        .ok_or_else(|| app.guard.reject(parts, Error::refusal("unauthorized", "the API key is unknown or revoked")))
}

async fn authorize(parts: &Parts, app: &App, roles: &[&str]) -> Result<Arc<Actor>, Error> {
    let key = find_key(parts, app).await?;
    if !roles.contains(&key.role.as_str()) {
        return Err(Error::refusal(
            "forbidden",
            format!("this needs a key with the role {}; this key has {}", roles.join(" or "), key.role),
        ));
    }
    Ok(key.actor.clone())
}

macro_rules! callers {
    ($($(#[$doc:meta])* $name:ident: $roles:expr;)*) => {$(
        $(#[$doc])*
        pub struct $name(pub Arc<Actor>);

        impl OperationInput for $name {
            fn operation_input(_: &mut GenContext, operation: &mut Operation) {
                openapi::input::roles(operation, &$roles);
            }
        }

        impl FromRequestParts<App> for $name {
            type Rejection = Error;

            async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Error> {
                authorize(parts, app, &$roles).await.map(Self)
            }
        }
    )*};
}

callers! {
    Admin: ["admin"];
    Checkout: ["checkout", "admin"];
    Stock: ["stock", "admin"];
    /// Ships, refunds or takes returns.
    Orders: ["checkout", "stock", "admin"];
    Monitor: ["metrics", "read", "admin"];
    Reader: ["read", "checkout", "stock", "admin"];
}
