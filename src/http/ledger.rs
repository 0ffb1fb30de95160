//! Why the figures are what they are.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::App;
use crate::http::auth::Reader;
use crate::http::input::PathName;
use crate::http::openapi::{self, Route, get};
use crate::http::page::{List, Paged};
use crate::http::query::Param;
use crate::http::reply::{self, Reply};
use crate::http::resources::{LedgerEntry, OrderAtRisk, ReservationStep};
use crate::store::Call;

pub fn routes() -> Vec<Route> {
    openapi::tagged(
        "Ledger",
        [
            ledger("/v1/items/{sku}/ledger", "item", "list_item_ledger", "List an item's movements"),
            ledger("/v1/reservations/{id}/ledger", "id", "list_reservation_ledger", "List a reservation's movements"),
            get("/v1/reservations/{id}/changes", changes, "list_reservation_changes", "List what moved no units")
                .about("A reservation's extensions, a release while it waited or had expired, and a restored limit."),
            get(
                "/v1/items/{sku}/at-risk",
                at_risk,
                "list_orders_at_risk",
                "List the orders that a shortfall leaves out",
            )
            .about("Holds first, then the newest paid orders."),
        ],
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Order {
    /// Default: false, the oldest first.
    newest_first: Option<Param<bool>>,
}

/// The path gives `explain` its `argument`.
fn ledger(path: &'static str, argument: &'static str, id: &'static str, summary: &'static str) -> Route {
    let read =
        async move |app: App, Reader(actor): Reader, PathName(name): PathName, Paged(page, order): Paged<Order>| {
            let call = Call::read("explain").arg(argument, name).opt("newest_first", order.newest_first);
            reply::json(page.of::<LedgerEntry>(&app, &actor, call, "cursor").await?)
        };
    get(path, read, id, summary).about("What moved, who moved it and why.")
}

async fn at_risk(
    app: App,
    Reader(actor): Reader,
    PathName(sku): PathName,
    Paged(page, _): Paged,
) -> Reply<List<OrderAtRisk>> {
    reply::json(page.of(&app, &actor, Call::read("at_risk").arg("sku", sku), "cursor").await?)
}

async fn changes(
    app: App,
    Reader(actor): Reader,
    PathName(id): PathName,
    Paged(page, _): Paged,
) -> Reply<List<ReservationStep>> {
    reply::json(page.of_numbered(&app, &actor, Call::read("find_changes").arg("id", id), "version").await?)
}
