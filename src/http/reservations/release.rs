//! Gives up one reservation, which joins a batch, or all holds of a sale or a buyer.

use axum::extract::State;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::http::App;
use crate::http::auth::Admin;
use crate::http::door::{self, Shopper};
use crate::http::input::{Body, IdempotencyKey, PathName};
use crate::http::reply::{self, Reply};
use crate::http::values::{Name, Note};
use crate::store::Call;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReleaseBody {
    /// Not with a buyer token.
    reason: Option<Note>,
}

pub async fn release(
    State(app): State<App>,
    Shopper(caller): Shopper,
    PathName(id): PathName,
    Body(body): Body<ReleaseBody>,
) -> Reply {
    door::release(&app, caller, id, body.reason.map(|reason| reason.0)).await.map(reply::rendered)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReleaseAll {
    sale: Option<Name>,
    buyer: Option<Name>,
    reason: Option<Note>,
}

pub async fn release_all(
    State(app): State<App>,
    Admin(actor): Admin,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<ReleaseAll>,
) -> Reply {
    let call = Call::write("release_all")
        .opt("sale", body.sale.map(|sale| sale.0))
        .opt("buyer", body.buyer.map(|buyer| buyer.0))
        .opt("reason", body.reason.map(|reason| reason.0))
        .opt("key", key);
    reply::answer(app.store.call(&actor, call).await?)
}
