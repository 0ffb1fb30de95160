//! Sales: their terms, and pausing, resuming and ending them.

mod activity;
mod outcomes;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

pub use self::outcomes::Outcomes;
use crate::http::App;
use crate::http::auth::{Admin, Reader};
use crate::http::availability::CachedRead;
use crate::http::guard::Viewer;
use crate::http::input::{Body, PathName};
use crate::http::openapi::{self, Route, get, post};
use crate::http::page::{List, Paged};
use crate::http::query::NoQuery;
use crate::http::reply::{self, Reply};
use crate::http::resources::{DrawEntry, Sale, SaleMode};
use crate::http::values::{
    Entries, HoldCount, HoldSeconds, Level, Moment, Name, Nothing, Quantity, QueueLength, Whole, nullable,
};
use crate::store::Call;

type Work = Whole<1, 1_000_000>;

pub fn routes() -> Vec<Route> {
    let operations = [
        get("/v1/sales", list, "list_sales", "List sales"),
        get("/v1/sales/{sale}", read, "get_sale", "Read a sale")
            .about("A buyer token reads its own sale, and never past the cache."),
        openapi::put("/v1/sales/{sale}", put, "put_sale", "Create or change a sale")
            .about(
                "Changes only the fields and items that are named. Its units are set aside from ordinary stock.\n\n\
                 A sale that has never taken a request can be given a new `ends_at` or `draws_at` after that time has \
                 passed.",
            )
            .example(json!({"items": [{"sku": "SHOE-42", "quantity": 100}], "limit_per_buyer": 1}))
            .also(201, "Created")
            .refuses(&["unknown_item", "unknown_location", "insufficient_stock", "sale_ended", "wrong_state"]),
        steer("/v1/sales/{sale}/pause", "pause_sale", "Pause a sale")
            .about("New reservations get `sale_paused`. Holds can still be confirmed.")
            .refuses(&["sale_ended"]),
        steer("/v1/sales/{sale}/resume", "resume_sale", "Resume a paused sale").refuses(&["sale_ended"]),
        steer("/v1/sales/{sale}/end", "end_sale", "End a sale for good").about(
            "Free units go back to ordinary stock, as does every unit freed later. Holds can still be confirmed.",
        ),
        get("/v1/sales/{sale}/draw", draw_entries, "list_draw_entries", "List a draw's entries")
            .about("In the drawn order, which is that of the SHA-256 of `seed:id`. The sale's `draw` has the seed.")
            .refuses(&["wrong_state"]),
    ];
    openapi::tagged("Sales", operations).into_iter().chain(activity::routes()).collect()
}

async fn list(app: App, Reader(actor): Reader, Paged(page, _): Paged) -> Reply<List<Sale>> {
    reply::json(page.of(&app, &actor, Call::read("find_sales"), "sale").await?)
}

async fn draw_entries(
    app: App,
    Reader(actor): Reader,
    PathName(sale): PathName,
    Paged(page, _): Paged,
) -> Reply<List<DrawEntry>> {
    reply::json(page.of_numbered(&app, &actor, Call::read("draw_entries").arg("sale", sale), "rank").await?)
}

async fn read(app: App, Viewer(caller): Viewer, PathName(sale): PathName, read: CachedRead, _: NoQuery) -> Reply<Sale> {
    caller.check_sale(&sale)?;
    let read = if caller.token().is_some() { read.of_sale_for_buyer(&sale)? } else { read };
    let fetch = async {
        let sale: Sale = app.store.call(caller.actor(), Call::read("get_sale").arg("sale", sale)).await?.body;
        Ok(if caller.token().is_some() { sale.without_locations() } else { sale })
    };
    read.answer(&app, caller.actor(), fetch).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PutSale {
    /// Required in a new sale.
    items: Option<Entries<Allocation>>,
    /// Null, the default: open at once.
    #[serde(default, deserialize_with = "nullable")]
    starts_at: Option<Option<Moment>>,
    /// Null, the default: until it is ended. It cannot be moved to before the sale was made.
    #[serde(default, deserialize_with = "nullable")]
    ends_at: Option<Option<Moment>>,
    /// How long a hold lasts. Default: 900.
    hold_seconds: Option<HoldSeconds>,
    /// Units over all items. Default: 1. Null: no limit.
    #[serde(default, deserialize_with = "nullable")]
    limit_per_buyer: Option<Option<Quantity>>,
    /// Default: `instant`.
    #[schemars(with = "Option<SaleMode>")]
    mode: Option<Name>,
    /// When a draw stops taking entries. The mode `draw` needs it.
    draws_at: Option<Moment>,
    /// The longest queue for one item.
    max_waiting: Option<QueueLength>,
    /// The longest wait in the queue.
    max_wait_seconds: Option<HoldSeconds>,
    /// How many holds a buyer may take, paid or not. Null, the default: any number.
    #[serde(default, deserialize_with = "nullable")]
    holds_per_buyer: Option<Option<HoldCount>>,
    /// The most tries that a buyer token's proof of work takes. Null, the default: none is asked for.
    #[serde(default, deserialize_with = "nullable")]
    proof_of_work: Option<Option<Work>>,
}

/// An item of a sale.
#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "SQL reads it")]
struct Allocation {
    sku: Name,
    /// The total, taken units included. Required unless the entry only changes `limit_per_buyer`.
    quantity: Option<Level>,
    /// Without it, the first location that has enough, else several.
    location: Option<Name>,
    /// The item's own limit, besides the sale's.
    limit_per_buyer: Option<Quantity>,
}

async fn put(app: App, Admin(actor): Admin, PathName(sale): PathName, Body(body): Body<PutSale>) -> Reply<Sale> {
    let call = Call::write("put_sale")
        .arg("sale", sale)
        .opt("items", body.items)
        .opt("starts_at", body.starts_at)
        .opt("ends_at", body.ends_at)
        .opt("hold_seconds", body.hold_seconds)
        .opt("limit_per_buyer", body.limit_per_buyer)
        .opt("mode", body.mode)
        .opt("draws_at", body.draws_at)
        .opt("max_waiting", body.max_waiting)
        .opt("max_wait_seconds", body.max_wait_seconds)
        .opt("holds_per_buyer", body.holds_per_buyer)
        .opt("proof_of_work", body.proof_of_work);
    let answer = app.store.call(&actor, call).await;
    app.guard.note_sale_changed();
    reply::answer(answer?)
}

fn steer(path: &'static str, function: &'static str, summary: &'static str) -> Route {
    let handler = async move |app: App, Admin(actor): Admin, PathName(sale): PathName, _: Body<Nothing>| {
        app.answer::<Sale>(&actor, Call::write(function).arg("sale", sale)).await
    };
    post(path, handler, function, summary).example(json!({}))
}
