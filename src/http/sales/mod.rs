//! Sales: their terms, and pausing, resuming and ending them.

mod activity;
mod codes;
mod limits;
mod outcomes;
mod public;
mod report;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

pub use self::outcomes::Outcomes;
pub use self::public::{PublicPages, is_public};
use crate::http::App;
use crate::http::auth::{Admin, Reader};
use crate::http::availability::CachedRead;
use crate::http::guard::Viewer;
use crate::http::input::{Body, IdempotencyKey, PathName};
use crate::http::openapi::{self, Route, delete, get, post};
use crate::http::page::{List, Paged};
use crate::http::query::{NoQuery, Param};
use crate::http::reply::{self, Reply};
use crate::http::resources::{DrawEntry, Sale, SaleMode, SaleState};
use crate::http::values::{
    Delta, Entries, HoldCount, HoldSeconds, Level, Metadata, Moment, Name, Nothing, Quantity, QueueLength, Whole,
    nullable,
};
use crate::store::{Actor, Call};

type Work = Whole<1, 1_000_000>;

pub fn routes() -> Vec<Route> {
    let operations = [
        get("/v1/sales", list, "list_sales", "List sales")
            .about("By name, unless `by_start` or `newest_first` is true."),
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
            .refuses(&["unknown_item", "unknown_location", "unknown_limit", "insufficient_stock"])
            .refuses(&["sale_ended", "wrong_state"]),
        delete("/v1/sales/{sale}", delete_sale, "delete_sale", "Delete a sale that has no reservation")
            .about("Its units go back to ordinary stock, and its codes go with it.")
            .refuses(&["wrong_state"]),
        post("/v1/sales/{sale}/top-ups", top_up, "top_up_sale", "Add units to a sale, or hand some back")
            .about("By a delta, so that two at once both count. All or none.")
            .example(json!({"items": [{"sku": "SHOE-42", "delta": 20}]}))
            .needs_key()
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
    let more = [activity::routes, report::routes, limits::routes, codes::routes, public::routes]
        .into_iter()
        .flat_map(|routes| routes());
    openapi::tagged("Sales", operations).into_iter().chain(more).collect()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Filter {
    #[schemars(with = "Option<SaleState>")]
    state: Option<Param<Name>>,
    /// Only those that are on at this time or after it.
    since: Option<Param<Moment>>,
    /// Only those that start, or whose presale does, before this time.
    until: Option<Param<Moment>>,
    /// Text in the name, in any case.
    q: Option<Param<Name>>,
    /// In the order of their starts. One without `starts_at` started when it was made.
    by_start: Option<Param<bool>>,
    /// The same, with the latest start first.
    newest_first: Option<Param<bool>>,
}

async fn list(app: App, Reader(actor): Reader, Paged(page, filter): Paged<Filter>) -> Reply<List<Sale>> {
    let call = Call::read("find_sales")
        .opt("state", filter.state)
        .opt("since", filter.since)
        .opt("until", filter.until)
        .opt("q", filter.q)
        .opt("by_start", filter.by_start)
        .opt("newest_first", filter.newest_first);
    reply::json(page.of(&app, &actor, call, "sale").await?)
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
    /// Units of each `group` of items. Null, the default: no such limit.
    #[serde(default, deserialize_with = "nullable")]
    limit_per_group: Option<Option<Quantity>>,
    /// All of the named limits that it counts against. It can join one only before its first request.
    #[schemars(length(max = 10))]
    limits: Option<Vec<Name>>,
    /// In a queue or a draw: how fast waiters become holds, over all items. Null, the default: as fast as they can.
    #[serde(default, deserialize_with = "nullable")]
    admit_per_second: Option<Option<Whole<1, 100_000>>>,
    /// Whether waiters stay, and may join, when all is paid for. Default: false.
    wait_for_refunds: Option<bool>,
    /// Its units stay in ordinary stock until then, which is no later than it opens. It then takes up to each
    /// `quantity`, and emits `sale.short` if it gets less. Null, the default: it takes them now.
    #[serde(default, deserialize_with = "nullable")]
    allocate_at: Option<Option<Moment>>,
    /// Any JSON, of at most 16 KiB. Buyer tokens see it, and so does anyone if the sale is public.
    #[serde(default, deserialize_with = "nullable")]
    metadata: Option<Option<Metadata>>,
    /// Whether anyone may read its page. Default: false.
    public: Option<bool>,
    /// All of the kits that may be made of its items.
    #[schemars(length(max = 1000))]
    kits: Option<Vec<Name>>,
    /// From then until `starts_at`, it takes only requests with a code.
    #[serde(default, deserialize_with = "nullable")]
    presale_at: Option<Option<Moment>>,
    /// Whether every request needs a code. Default: false.
    code_required: Option<bool>,
}

/// An item of a sale, or without `quantity` the terms of an item or a kit that it has.
#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "SQL reads it")]
struct Allocation {
    sku: Name,
    /// The total, taken units included. Required unless the entry only changes terms.
    quantity: Option<Level>,
    /// Without it, the first location that has enough, else several.
    location: Option<Name>,
    /// The item's own limit, besides the sale's.
    limit_per_buyer: Option<Quantity>,
    /// Such as the product, for each of its sizes. See `limit_per_group`.
    group: Option<Name>,
    /// Any JSON, such as a price, of at most 4 KiB. A reservation's line has it as `item_metadata`.
    metadata: Option<Metadata>,
    /// Whether it is sold only in kits. Default: false.
    component_only: Option<bool>,
    /// It takes no new holds, its waiters are rejected, and its units, free now or later, go to ordinary stock. Its
    /// holds can still be paid. Default: false.
    withdrawn: Option<bool>,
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
        .opt("proof_of_work", body.proof_of_work)
        .opt("limit_per_group", body.limit_per_group)
        .opt("limits", body.limits)
        .opt("admit_per_second", body.admit_per_second)
        .opt("wait_for_refunds", body.wait_for_refunds)
        .opt("allocate_at", body.allocate_at)
        .opt("metadata", body.metadata)
        .opt("public", body.public)
        .opt("kits", body.kits)
        .opt("presale_at", body.presale_at)
        .opt("code_required", body.code_required);
    change(&app, &actor, call).await
}

async fn delete_sale(app: App, Admin(actor): Admin, PathName(sale): PathName, _: NoQuery) -> Reply<Sale> {
    change(&app, &actor, Call::write("delete_sale").arg("sale", sale)).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TopUp {
    items: Entries<TopUpItem>,
}

#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "SQL reads it")]
struct TopUpItem {
    /// An item that the sale has.
    sku: Name,
    /// Units to add, or below 0 free ones to hand back. Not 0.
    delta: Delta,
    /// Without it, the first location that has enough, else several.
    location: Option<Name>,
}

async fn top_up(
    app: App,
    Admin(actor): Admin,
    PathName(sale): PathName,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<TopUp>,
) -> Reply<Sale> {
    change(&app, &actor, Call::write("top_up").arg("key", key).arg("sale", sale).arg("items", body.items)).await
}

/// What this process has cached of sales goes, even after an error: the call may have committed.
async fn change(app: &App, actor: &Actor, call: Call) -> Reply<Sale> {
    let answer = app.store.call(actor, call).await;
    app.guard.note_sale_changed();
    app.public_pages.forget();
    reply::answer(answer?)
}

fn steer(path: &'static str, function: &'static str, summary: &'static str) -> Route {
    let handler = async move |app: App, Admin(actor): Admin, PathName(sale): PathName, _: Body<Nothing>| {
        app.answer::<Sale>(&actor, Call::write(function).arg("sale", sale)).await
    };
    post(path, handler, function, summary).example(json!({}))
}
