//! How a sale has gone: its figures over time, and its requests by outcome.

use axum::Router;
use axum::extract::State;
use axum::routing::get;

use super::App;
use super::auth::Reader;
use super::input::{PathName, Query};
use super::page::List;
use super::reply::{self, Reply};
use crate::store::Call;

pub fn router() -> Router<App> {
    Router::new().route("/v1/sales/{sale}/history", get(history)).route("/v1/sales/{sale}/outcomes", get(outcomes))
}

async fn history(State(app): State<App>, Reader(actor): Reader, PathName(sale): PathName, mut query: Query) -> Reply {
    let call = Call::read("sale_history")
        .arg("sale", sale)
        .opt("since", query.time("since")?)
        .opt("points", query.number("points", 2, 1000)?);
    query.finish()?;
    reply::json(&List { data: app.store.list(&actor, call).await?, next: None })
}

async fn outcomes(State(app): State<App>, Reader(actor): Reader, PathName(sale): PathName, query: Query) -> Reply {
    query.finish()?;
    reply::json(&List {
        data: app.store.list(&actor, Call::read("sale_outcomes").arg("sale", sale)).await?,
        next: None,
    })
}
