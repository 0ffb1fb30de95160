//! Reads one reservation, perhaps after waiting for its turn, or lists them.

use std::time::Duration;

use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::guard::Viewer;
use crate::http::input::PathName;
use crate::http::page::{List, Paged};
use crate::http::query::{Param, Query};
use crate::http::reply::{self, Json, Reply};
use crate::http::resources::{Reservation, ReservationState};
use crate::http::values::{Moment, Name, Whole};
use crate::http::waiting::MAX_WAIT_SECONDS;
use crate::http::{App, waiting};
use crate::store::{Arg, Call};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    /// Seconds to wait for it to be no longer `queued`.
    wait: Option<Param<Whole<0, MAX_WAIT_SECONDS>>>,
}

pub async fn read(
    app: App,
    Viewer(caller): Viewer,
    PathName(id): PathName,
    Query(query): Query<Wait>,
) -> Reply<Reservation> {
    let wait = Duration::from_secs(query.wait.map_or(0, |Param(Whole(seconds))| seconds as u64));
    let status = waiting::look_up(&app, caller.actor(), id).await?;
    caller.check_may_see(&status)?;
    let _place = if wait.is_zero() { None } else { app.guard.begin_wait(&caller)? };
    Ok(Json::written(StatusCode::OK, waiting::outcome(&app, caller.actor(), status, wait).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    /// Only this buyer's.
    buyer: Option<Param<Name>>,
    /// Only those in this sale, or with a line in it.
    sale: Option<Param<Name>>,
    /// Only those in this state.
    #[schemars(with = "Option<ReservationState>")]
    state: Option<Param<Name>>,
    /// Only those that this payment confirmed, or was refused for.
    payment: Option<Param<Name>>,
    /// Only those with a line for this item or kit.
    sku: Option<Param<Name>>,
    /// Only those made at this time or after it.
    since: Option<Param<Moment>>,
    /// Only those made before this time.
    until: Option<Param<Moment>>,
    /// Default: false.
    newest_first: Option<Param<bool>>,
}

pub async fn list(app: App, Viewer(caller): Viewer, Paged(page, filter): Paged<Filter>) -> Reply<List<Reservation>> {
    let call = Call::read("find_reservations")
        .opt("buyer", caller.buyer(filter.buyer.map(Arg::into_sql))?)
        .opt("sale", caller.sale(filter.sale.map(Arg::into_sql))?)
        .opt("state", filter.state)
        .opt("payment", filter.payment)
        .opt("sku", filter.sku)
        .opt("since", filter.since)
        .opt("until", filter.until)
        .opt("newest_first", filter.newest_first);
    let mut list: List<Reservation> = page.of(&app, caller.actor(), call, "id").await?;
    if let Some(token) = caller.token() {
        list.data.retain(|reservation| reservation.sale.as_deref() == Some(&token.sale));
    }
    reply::json(list)
}
