//! Buyers: what is stored about one, erasing that, and blocks.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::http::App;
use crate::http::auth::{Admin, Reader};
use crate::http::input::{Body, PathName};
use crate::http::openapi::{self, Route, delete, get, put};
use crate::http::page::{List, Paged};
use crate::http::query::NoQuery;
use crate::http::reply::{self, Json, Reply};
use crate::http::resources::{BlockedBuyer, Buyer, ErasedBuyer, UnblockedBuyer};
use crate::http::values::Note;
use crate::store::{Call, views};

pub fn routes() -> Vec<Route> {
    let operations = [
        get("/v1/blocked-buyers", list, "list_blocked_buyers", "List blocked buyers"),
        put("/v1/blocked-buyers/{buyer}", block, "block_buyer", "Block a buyer")
            .about(
                "Every request for more units gets `forbidden`. `POST /v1/releases` takes back what the buyer holds or waits for.",
            )
            .example(json!({"reason": "resells"})).also(201, "Created"),
        delete("/v1/blocked-buyers/{buyer}", unblock, "unblock_buyer", "Lift a block"),
        get("/v1/buyers/{buyer}", read, "get_buyer", "Read all that is stored about a buyer"),
        delete("/v1/buyers/{buyer}", erase, "erase_buyer", "Erase a buyer")
            .about(
                "Afterwards no table, events and deliveries included, has their name, identities or metadata. Their \
                 orders stay, under an alias. It is `wrong_state` while they have an open hold, a place in a queue, \
                 unshipped units, an unsettled payment or a purchase in a live sale.",
            )
            .refuses(&["wrong_state"]),
    ];
    openapi::tagged("Buyers", operations)
}

async fn list(app: App, Reader(actor): Reader, Paged(page, _): Paged) -> Reply<List<BlockedBuyer>> {
    reply::json(page.of_view(&app, &actor, views::BLOCKED_BUYERS).await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Block {
    /// For your own records: the buyer is not told.
    reason: Option<Note>,
}

async fn block(
    app: App,
    Admin(actor): Admin,
    PathName(buyer): PathName,
    Body(body): Body<Block>,
) -> Reply<BlockedBuyer> {
    let call = Call::write("block_buyer").arg("buyer", buyer).opt("reason", body.reason);
    app.answer(&actor, call).await
}

async fn unblock(app: App, Admin(actor): Admin, PathName(buyer): PathName, _: NoQuery) -> Reply<UnblockedBuyer> {
    app.answer(&actor, Call::write("unblock_buyer").arg("buyer", buyer)).await
}

async fn read(app: App, Admin(actor): Admin, PathName(buyer): PathName, _: NoQuery) -> Reply<Buyer> {
    app.answer(&actor, Call::read("get_buyer").arg("buyer", buyer)).await.map(Json::never_stored)
}

async fn erase(app: App, Admin(actor): Admin, PathName(buyer): PathName, _: NoQuery) -> Reply<ErasedBuyer> {
    app.answer(&actor, Call::write("erase_buyer").arg("buyer", buyer)).await
}
