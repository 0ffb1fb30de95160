//! Who is calling, and whether their key's role allows the route.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::header;
use axum::http::request::Parts;

use super::App;
use super::cache::Cache;
use crate::store::keys::{KEY_CACHE_LIFE, Key, KeyHash, hash};
use crate::store::{Actor, Error};

pub struct Keys(Cache<KeyHash, Option<Arc<Key>>>);

impl Default for Keys {
    fn default() -> Self {
        Self(Cache::new(KEY_CACHE_LIFE, 10_000))
    }
}

async fn authorize(parts: &Parts, app: &App, roles: &[&str]) -> Result<Arc<Actor>, Error> {
    let credentials = parts.headers.get(header::AUTHORIZATION).and_then(|value| value.as_bytes().split_at_checked(7));
    let Some((_, token)) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"bearer ")) else {
        return Err(Error::refusal("unauthorized", "send an API key, as the header Authorization: Bearer KEY"));
    };
    let hash = hash(token.trim_ascii());
    let key = app.keys.0.get(hash, 0, async || Ok(app.store.find_key(&hash).await?.map(Arc::new))).await?;
    let key = key.ok_or_else(|| Error::refusal("unauthorized", "the API key is unknown or revoked"))?;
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

        impl $name {
            pub const ROLES: &[&str] = &$roles;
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
    Reader: ["read", "checkout", "stock", "admin"];
}
