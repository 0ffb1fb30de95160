//! What became of a webhook's deliveries.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::App;
use crate::http::auth::Admin;
use crate::http::input::PathName;
use crate::http::page::{List, Paged};
use crate::http::query::Param;
use crate::http::reply::{self, Reply};
use crate::http::resources::{Attempt, DeadDelivery};
use crate::store::Call;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    /// Only those that failed.
    failed: Option<Param<bool>>,
}

pub async fn attempts(
    app: App,
    Admin(actor): Admin,
    PathName(id): PathName,
    Paged(page, filter): Paged<Filter>,
) -> Reply<List<Attempt>> {
    let call = Call::read("find_attempts").arg("id", id).opt("failed", filter.failed);
    reply::json(page.of_numbered(&app, &actor, call, "attempt").await?)
}

pub async fn dead_deliveries(
    app: App,
    Admin(actor): Admin,
    PathName(id): PathName,
    Paged(page, _): Paged,
) -> Reply<List<DeadDelivery>> {
    reply::json(page.of_numbered(&app, &actor, Call::read("find_dead_deliveries").arg("id", id), "position").await?)
}
