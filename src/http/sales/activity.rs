//! How a sale has gone: its figures over time, and its requests by outcome.

use axum::extract::State;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::http::App;
use crate::http::auth::Reader;
use crate::http::input::{PathName, Query};
use crate::http::openapi::{self, Routes, get};
use crate::http::reply::{self, Reply};
use crate::http::values::{Moment, Whole};
use crate::store::time::Time;
use crate::store::{Actor, Call, Error};

const MAX_POINTS: i64 = 1000;

pub fn router() -> Routes {
    let history = get("/v1/sales/{sale}/history", history, "get_sale_history", "Read a sale's figures over time")
        .about("From the sale's opening until now, or until its end. It is summed from the ledger.")
        .query::<Moment>("since", "Start here. To poll, pass the last `at`: only newer ledger rows are then read.")
        .query::<Moment>("until", "Stop here.")
        .query::<Whole<2, MAX_POINTS>>("points", "The most points. Default: 120.")
        .answers::<SaleHistory>();
    let outcomes =
        get("/v1/sales/{sale}/outcomes", outcomes, "get_sale_outcomes", "Count a sale's requests by outcome")
            .about("Over all processes, about a second behind. Calls made in SQL are not counted.")
            .answers::<SaleOutcomes>();
    openapi::tagged("Sales", [history, outcomes])
}

async fn rows<T: DeserializeOwned>(app: &App, actor: &Actor, call: Call) -> Result<Vec<T>, Error> {
    app.store.rows(actor, call).await?.iter().map(|row| Ok(serde_json::from_str(row)?)).collect()
}

#[derive(Serialize, ToSchema)]
#[schema(examples(json!({"points": [
    {"at": "2027-03-01T02:00:00Z", "available": 100, "held": 0, "sold": 0},
    {"at": "2027-03-01T02:01:00Z", "available": 60, "held": 15, "sold": 25}
]})))]
struct SaleHistory {
    /// Evenly spaced, oldest first.
    points: Vec<SalePoint>,
}

/// A sale's units at one time, over all of its items.
#[derive(Deserialize, Serialize, ToSchema)]
struct SalePoint {
    #[schema(value_type = Moment)]
    at: Time,
    available: i64,
    held: i64,
    sold: i64,
}

async fn history(State(app): State<App>, Reader(actor): Reader, PathName(sale): PathName, mut query: Query) -> Reply {
    let call = Call::read("sale_history")
        .arg("sale", sale)
        .opt("since", query.time("since")?)
        .opt("until", query.time("until")?)
        .opt("points", query.number("points", 2, MAX_POINTS)?);
    query.finish()?;
    reply::json(&SaleHistory { points: rows(&app, &actor, call).await? })
}

#[derive(Serialize, ToSchema)]
#[schema(examples(json!({"outcomes": [{"code": "sold_out", "requests": 4900}, {"code": "held", "requests": 100}]})))]
struct SaleOutcomes {
    /// The commonest first.
    outcomes: Vec<SaleOutcome>,
}

#[derive(Deserialize, Serialize, ToSchema)]
struct SaleOutcome {
    /// `held`, `queued`, `replayed`, or the code of a refusal.
    code: String,
    requests: i64,
}

async fn outcomes(State(app): State<App>, Reader(actor): Reader, PathName(sale): PathName, query: Query) -> Reply {
    query.finish()?;
    reply::json(&SaleOutcomes { outcomes: rows(&app, &actor, Call::read("sale_outcomes").arg("sale", sale)).await? })
}
