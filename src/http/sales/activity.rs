//! How a sale has gone: its figures over time, and its requests by outcome.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::http::App;
use crate::http::auth::Reader;
use crate::http::input::PathName;
use crate::http::openapi::{self, Route, get};
use crate::http::query::{NoQuery, Param, Query};
use crate::http::reply::{self, Reply};
use crate::http::values::{Moment, Whole};
use crate::store::Call;
use crate::store::time::Time;

pub fn routes() -> Vec<Route> {
    let history = get("/v1/sales/{sale}/history", history, "get_sale_history", "Read a sale's figures over time")
        .about(
            "From the sale's opening, or its presale's, until now, or past its end until its last movement. It is summed from the ledger.",
        );
    let outcomes =
        get("/v1/sales/{sale}/outcomes", outcomes, "get_sale_outcomes", "Count a sale's requests by outcome")
            .about("Over all processes, about a second behind. Calls made in SQL are not counted.");
    openapi::tagged("Sales", [history, outcomes])
}

#[derive(Serialize, JsonSchema)]
#[schemars(example = json!({"points": [
    {"at": "2027-03-01T02:00:00Z", "available": 100, "held": 0, "sold": 0},
    {"at": "2027-03-01T02:01:00Z", "available": 60, "held": 15, "sold": 25}
]}))]
struct SaleHistory {
    /// Evenly spaced, oldest first.
    points: Vec<SalePoint>,
}

/// A sale's units at one time, over all of its items.
#[derive(Deserialize, Serialize, JsonSchema)]
struct SalePoint {
    at: Time,
    available: i64,
    held: i64,
    sold: i64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Span {
    /// Start here. To poll, pass the last `at`: only newer ledger rows are then read.
    since: Option<Param<Moment>>,
    /// Stop here.
    until: Option<Param<Moment>>,
    /// The most points. Default: 120.
    points: Option<Param<Whole<2, 1000>>>,
}

async fn history(
    app: App,
    Reader(actor): Reader,
    PathName(sale): PathName,
    Query(span): Query<Span>,
) -> Reply<SaleHistory> {
    let call = Call::read("sale_history")
        .arg("sale", sale)
        .opt("since", span.since)
        .opt("until", span.until)
        .opt("points", span.points);
    reply::json(SaleHistory { points: app.store.list(&actor, call).await? })
}

#[derive(Serialize, JsonSchema)]
#[schemars(example = json!({"outcomes": [{"code": "sold_out", "requests": 4900}, {"code": "held", "requests": 100}]}))]
struct SaleOutcomes {
    /// The commonest first.
    outcomes: Vec<SaleOutcome>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct SaleOutcome {
    /// `held`, `queued`, `replayed`, or the code of a refusal.
    code: String,
    requests: i64,
}

async fn outcomes(app: App, Reader(actor): Reader, PathName(sale): PathName, _: NoQuery) -> Reply<SaleOutcomes> {
    reply::json(SaleOutcomes { outcomes: app.store.list(&actor, Call::read("sale_outcomes").arg("sale", sale)).await? })
}
