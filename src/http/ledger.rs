//! Why the figures are what they are.

use axum::extract::State;

use super::App;
use super::auth::Reader;
use super::input::{PathName, Query};
use super::openapi::answers::{LedgerEntry, OrderAtRisk};
use super::openapi::{self, Operation, Routes, get};
use super::page::Page;
use super::reply::{self, Reply};
use crate::store::{Actor, Call};

pub fn router() -> Routes {
    openapi::tagged(
        "Ledger",
        [
            ledger("/v1/items/{sku}/ledger", "item", "list_item_ledger", "List an item's movements"),
            ledger("/v1/reservations/{id}/ledger", "id", "list_reservation_ledger", "List a reservation's movements"),
            get(
                "/v1/items/{sku}/at-risk",
                at_risk,
                "list_orders_at_risk",
                "List the orders that a shortfall leaves out",
            )
            .about("Holds first, then the newest paid orders.")
            .lists::<OrderAtRisk>(),
        ],
    )
}

/// The path gives `explain` its `argument`.
fn ledger(path: &'static str, argument: &'static str, id: &'static str, summary: &'static str) -> Operation {
    let read =
        async move |State(app): State<App>, Reader(actor): Reader, PathName(name): PathName, mut query: Query| {
            let call = Call::read("explain").arg(argument, name).opt("newest_first", query.flag("newest_first")?);
            list(&app, &actor, call, query).await
        };
    get(path, read, id, summary)
        .about("What moved, who moved it and why.")
        .query::<bool>("newest_first", "Default: false, the oldest first.")
        .lists::<LedgerEntry>()
}

async fn at_risk(State(app): State<App>, Reader(actor): Reader, PathName(sku): PathName, query: Query) -> Reply {
    list(&app, &actor, Call::read("at_risk").arg("sku", sku), query).await
}

/// Pages through a function whose rows carry a cursor.
async fn list(app: &App, actor: &Actor, call: Call, mut query: Query) -> Reply {
    let page = Page::read(&mut query, 100)?;
    query.finish()?;
    let mut list = page.list(app.store.list(actor, page.of(call)).await?, "cursor");
    for entry in list.data.iter_mut().filter_map(|entry| entry.as_object_mut()) {
        entry.shift_remove("cursor");
    }
    reply::json(&list)
}
