//! Changes a hold's deadline or its cart.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::App;
use crate::http::auth::Checkout;
use crate::http::input::{Body, IdempotencyKey, PathName};
use crate::http::reply::Reply;
use crate::http::resources::Reservation;
use crate::http::values::{CartLine, Code, Entries, Moment, Quantity};
use crate::store::Call;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Extend {
    /// An earlier time than the present deadline changes nothing.
    expires_at: Moment,
}

pub async fn extend(
    app: App,
    Checkout(actor): Checkout,
    PathName(id): PathName,
    Body(body): Body<Extend>,
) -> Reply<Reservation> {
    let call = Call::write("extend").arg("id", id).arg("expires_at", body.expires_at);
    app.answer(&actor, call).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Amend {
    /// The whole new cart.
    lines: Entries<CartLine>,
    /// Refuses the call where the lines have changed since this version.
    expected_version: Option<Quantity>,
    /// An access code for the new lines. Default: the one that it was reserved with.
    code: Option<Code>,
}

pub async fn amend(
    app: App,
    Checkout(actor): Checkout,
    PathName(id): PathName,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<Amend>,
) -> Reply<Reservation> {
    let call = Call::write("amend")
        .arg("id", id)
        .arg("lines", body.lines)
        .opt("expected_version", body.expected_version)
        .opt("code", body.code)
        .opt("key", key);
    app.answer(&actor, call).await
}
