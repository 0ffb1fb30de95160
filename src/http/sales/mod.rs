//! Sales: their terms, and pausing, resuming and ending them.

mod activity;
mod draws;
mod outcomes;

use axum::extract::State;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

pub use self::outcomes::Outcomes;
use super::App;
use super::auth::{Admin, Reader};
use super::availability::CachedRead;
use super::door::Viewer;
use super::input::{Body, Nothing, PathName, Query};
use super::openapi::answers::{Sale, SaleMode};
use super::openapi::lists::Allocations;
use super::openapi::{self, Operation, Routes, get, post};
use super::page::Page;
use super::reply::{self, Reply};
use super::values::{Document, HoldCount, HoldSeconds, LineLength, Moment, Name, Quantity, Whole, nullable};
use crate::store::Call;

type Work = Whole<1, 1_000_000>;

pub fn router() -> Routes {
    let operations = [
        get("/v1/sales", list, "list_sales", "List sales").lists::<Sale>(),
        get("/v1/sales/{sale}", read, "get_sale", "Read a sale")
            .about("A buyer token reads its own sale, and never past the cache.")
            .answers::<Sale>(),
        openapi::put("/v1/sales/{sale}", put, "put_sale", "Create or change a sale")
            .about(
                "Changes only the fields and items that are named. Its units are set aside from ordinary stock.\n\n\
                 A sale that has never taken a request can be given a new `ends_at` or `draws_at` after that time has \
                 passed.",
            )
            .example(json!({"items": [{"sku": "SHOE-42", "quantity": 100}], "limit_per_buyer": 1}))
            .answers::<Sale>()
            .creates::<Sale>()
            .refuses(&["unknown_item", "unknown_location", "insufficient_stock", "sale_ended", "wrong_state"]),
        steer("/v1/sales/{sale}/pause", "pause_sale", "Pause a sale")
            .about("New reservations get `sale_paused`. Holds can still be confirmed.")
            .refuses(&["sale_ended"]),
        steer("/v1/sales/{sale}/resume", "resume_sale", "Resume a paused sale").refuses(&["sale_ended"]),
        steer("/v1/sales/{sale}/end", "end_sale", "End a sale for good").about(
            "Free units go back to ordinary stock, as does every unit freed later. Holds can still be confirmed.",
        ),
    ];
    openapi::tagged("Sales", operations).merge(activity::router()).merge(draws::router())
}

async fn list(State(app): State<App>, Reader(actor): Reader, mut query: Query) -> Reply {
    let page = Page::read(&mut query, 100)?;
    query.finish()?;
    reply::json(&page.list(app.store.list(&actor, page.of(Call::read("find_sales"))).await?, "sale"))
}

async fn read(
    State(app): State<App>,
    Viewer(caller): Viewer,
    PathName(sale): PathName,
    read: CachedRead,
    query: Query,
) -> Reply {
    query.finish()?;
    caller.check_sale(&sale)?;
    let read = if caller.token().is_some() { read.of_sale_for_buyer(&sale)? } else { read };
    let actor = caller.actor();
    read.answer(&app, actor, async { Ok(app.store.call(actor, Call::read("get_sale").arg("sale", sale)).await?.body) })
        .await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PutSale {
    /// Required in a new sale.
    #[schema(value_type = Option<Allocations>)]
    items: Option<Document>,
    /// Null, the default: open at once.
    #[schema(value_type = Option<Moment>)]
    #[serde(default, deserialize_with = "nullable")]
    starts_at: Option<Option<Moment>>,
    /// Null, the default: until it is ended. It cannot be moved to before the sale was made.
    #[schema(value_type = Option<Moment>)]
    #[serde(default, deserialize_with = "nullable")]
    ends_at: Option<Option<Moment>>,
    /// How long a hold lasts. Default: 900.
    hold_seconds: Option<HoldSeconds>,
    /// Units over all items. Default: 1. Null: no limit.
    #[schema(value_type = Option<Quantity>)]
    #[serde(default, deserialize_with = "nullable")]
    limit_per_buyer: Option<Option<Quantity>>,
    /// Default: `instant`.
    #[schema(value_type = Option<SaleMode>)]
    mode: Option<Name>,
    /// When a draw stops taking entries. The mode `draw` needs it.
    draws_at: Option<Moment>,
    /// The longest line for one item.
    max_waiting: Option<LineLength>,
    /// The longest wait in line.
    max_wait_seconds: Option<HoldSeconds>,
    /// How many holds a buyer may take, paid or not. Null, the default: any number.
    #[schema(value_type = Option<HoldCount>)]
    #[serde(default, deserialize_with = "nullable")]
    holds_per_buyer: Option<Option<HoldCount>>,
    /// The most tries that a buyer token's proof of work takes. Null, the default: none is asked for.
    #[schema(value_type = Option<Work>)]
    #[serde(default, deserialize_with = "nullable")]
    proof_of_work: Option<Option<Work>>,
}

async fn put(
    State(app): State<App>,
    Admin(actor): Admin,
    PathName(sale): PathName,
    Body(body): Body<PutSale>,
) -> Reply {
    let call = Call::write("put_sale")
        .arg("sale", sale)
        .opt("items", body.items.map(|items| items.0))
        .opt("starts_at", body.starts_at.map(|moment| moment.map(|moment| moment.0)))
        .opt("ends_at", body.ends_at.map(|moment| moment.map(|moment| moment.0)))
        .opt("hold_seconds", body.hold_seconds.map(|seconds| seconds.0))
        .opt("limit_per_buyer", body.limit_per_buyer.map(|limit| limit.map(|limit| limit.0)))
        .opt("mode", body.mode.map(|mode| mode.0))
        .opt("draws_at", body.draws_at.map(|moment| moment.0))
        .opt("max_waiting", body.max_waiting.map(|length| length.0))
        .opt("max_wait_seconds", body.max_wait_seconds.map(|seconds| seconds.0))
        .opt("holds_per_buyer", body.holds_per_buyer.map(|count| count.map(|count| count.0)))
        .opt("proof_of_work", body.proof_of_work.map(|work| work.map(|work| work.0)));
    let answer = app.store.call(&actor, call).await;
    app.door.note_sale_changed();
    reply::answer(answer?)
}

fn steer(path: &'static str, function: &'static str, summary: &'static str) -> Operation {
    let handler =
        async move |State(app): State<App>, Admin(actor): Admin, PathName(sale): PathName, _: Body<Nothing>| {
            reply::answer(app.store.call(&actor, Call::write(function).arg("sale", sale)).await?)
        };
    post(path, handler, function, summary).example(json!({})).answers::<Sale>()
}
