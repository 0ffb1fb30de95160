//! Marks a reservation as paid. The request joins a batch.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::App;
use crate::http::auth::Checkout;
use crate::http::input::{Body, PathName};
use crate::http::reply::{self, Reply};
use crate::http::resources::Reservation;
use crate::http::values::{Name, Quantity};
use crate::store::batches::{Confirm, Confirms};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConfirmBody {
    /// Your payment's id. Default: one that an earlier confirm named for this hold, if any.
    payment: Option<Name>,
    /// Whether to take the units afresh after the deadline. Default: true.
    allow_late: Option<bool>,
    /// Refuses the call where the lines have changed since this version.
    expected_version: Option<Quantity>,
}

pub async fn confirm(
    app: App,
    Checkout(actor): Checkout,
    PathName(id): PathName,
    Body(body): Body<ConfirmBody>,
) -> Reply<Reservation> {
    let request = Confirm {
        id,
        payment: body.payment.map(|payment| payment.0),
        allow_late: body.allow_late,
        expected_version: body.expected_version.map(|version| version.0),
    };
    app.confirms.submit(Confirms(actor), request).await.map(reply::written)
}
