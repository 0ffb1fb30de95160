//! Gives up one reservation, which joins a batch, or all holds of a sale, a buyer or an item.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::App;
use crate::http::auth::Admin;
use crate::http::guard::{self, Shopper};
use crate::http::input::{Body, IdempotencyKey, PathName};
use crate::http::reply::{self, Reply};
use crate::http::resources::{Released, Reservation};
use crate::http::values::{Name, Note};
use crate::store::Call;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReleaseBody {
    /// Not with a buyer token.
    reason: Option<Note>,
    /// Releases an id that is not there too, so that a reserve which comes later under it gets `wrong_state`. Not with
    /// a buyer token.
    remember: Option<bool>,
}

pub async fn release(
    app: App,
    Shopper(caller): Shopper,
    PathName(id): PathName,
    Body(body): Body<ReleaseBody>,
) -> Reply<Reservation> {
    let (reason, remember) = (body.reason.map(|reason| reason.0), body.remember == Some(true));
    guard::release(&app, caller, id, reason, remember).await.map(reply::written)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReleaseAll {
    sale: Option<Name>,
    buyer: Option<Name>,
    sku: Option<Name>,
    reason: Option<Note>,
}

pub async fn release_all(
    app: App,
    Admin(actor): Admin,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<ReleaseAll>,
) -> Reply<Released> {
    let call = Call::write("release_all")
        .opt("sale", body.sale)
        .opt("buyer", body.buyer)
        .opt("sku", body.sku)
        .opt("reason", body.reason)
        .opt("key", key);
    app.answer(&actor, call).await
}
