//! Buyers whose new reservations are refused.

use axum::extract::State;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::App;
use super::auth::{Admin, Reader};
use super::input::{Body, PathName, Query};
use super::openapi::answers::{BlockedBuyer, UnblockedBuyer};
use super::openapi::{self, Routes, delete, get, put};
use super::page::Page;
use super::reply::{self, Reply};
use super::values::Note;
use crate::store::Call;

pub fn router() -> Routes {
    let operations = [
        get("/v1/blocked-buyers", list, "list_blocked_buyers", "List blocked buyers").lists::<BlockedBuyer>(),
        put("/v1/blocked-buyers/{buyer}", block, "block_buyer", "Block a buyer")
            .about(
                "Every request for more units gets `forbidden`. `POST /v1/releases` takes back what the buyer holds or waits for.",
            )
            .example(json!({"reason": "resells"}))
            .answers::<BlockedBuyer>()
            .creates::<BlockedBuyer>(),
        delete("/v1/blocked-buyers/{buyer}", unblock, "unblock_buyer", "Lift a block").answers::<UnblockedBuyer>(),
    ];
    openapi::tagged("Buyers", operations)
}

async fn list(State(app): State<App>, Reader(actor): Reader, mut query: Query) -> Reply {
    let page = Page::read(&mut query, 100)?;
    query.finish()?;
    reply::json(&page.of_view(&app.store, &actor, "blocked_buyers", "buyer", "true").await?)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Block {
    /// For your own records: the buyer is not told.
    reason: Option<Note>,
}

async fn block(
    State(app): State<App>,
    Admin(actor): Admin,
    PathName(buyer): PathName,
    Body(body): Body<Block>,
) -> Reply {
    let call = Call::write("block_buyer").arg("buyer", buyer).opt("reason", body.reason.map(|reason| reason.0));
    reply::answer(app.store.call(&actor, call).await?)
}

async fn unblock(State(app): State<App>, Admin(actor): Admin, PathName(buyer): PathName) -> Reply {
    reply::answer(app.store.call(&actor, Call::write("unblock_buyer").arg("buyer", buyer)).await?)
}
