//! Changes a hold's deadline or its cart.

use axum::extract::State;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::http::App;
use crate::http::auth::Checkout;
use crate::http::input::{Body, IdempotencyKey, PathName};
use crate::http::openapi::lists::Cart;
use crate::http::reply::{self, Reply};
use crate::http::values::{Document, Moment, Quantity};
use crate::store::Call;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Extend {
    /// An earlier time than the present deadline changes nothing.
    expires_at: Moment,
}

pub async fn extend(
    State(app): State<App>,
    Checkout(actor): Checkout,
    PathName(id): PathName,
    Body(body): Body<Extend>,
) -> Reply {
    let call = Call::write("extend").arg("id", id).arg("expires_at", body.expires_at.0);
    reply::answer(app.store.call_for_reservation(&actor, call).await?)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Amend {
    /// The whole new cart.
    #[schema(value_type = Cart)]
    lines: Document,
    /// Refuses the call where the lines have changed since this version.
    expected_version: Option<Quantity>,
}

pub async fn amend(
    State(app): State<App>,
    Checkout(actor): Checkout,
    PathName(id): PathName,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<Amend>,
) -> Reply {
    let call = Call::write("amend")
        .arg("id", id)
        .arg("lines", body.lines.0)
        .opt("expected_version", body.expected_version.map(|version| version.0))
        .opt("key", key);
    reply::answer(app.store.call_for_reservation(&actor, call).await?)
}
