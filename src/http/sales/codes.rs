//! A sale's access codes.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::http::App;
use crate::http::auth::Admin;
use crate::http::input::{Body, BulkBody, IdempotencyKey, PathName, PathNames};
use crate::http::openapi::{self, Route, delete, get, post};
use crate::http::page::{List, Paged};
use crate::http::query::NoQuery;
use crate::http::reply::{self, Json, Reply};
use crate::http::resources::{AccessCode, NewCodes};
use crate::http::values::{Moment, Name, Quantity, Whole};
use crate::store::{Answer, Call};

pub fn routes() -> Vec<Route> {
    let operations = [
        post("/v1/sales/{sale}/codes", create, "create_codes", "Give a sale access codes")
            .about("They let buyers into its presale, or into a sale with `code_required`. All or none.")
            .example(json!({"count": 1, "max_uses": 1}))
            .status(201, "Created")
            .needs_key()
            .refuses(&["sale_ended"]),
        get("/v1/sales/{sale}/codes", list, "list_codes", "List a sale's access codes"),
        delete("/v1/sales/{sale}/codes/{code}", revoke, "revoke_code", "Revoke an access code")
            .about("The reservations that have used it stay as they are."),
    ];
    openapi::tagged("Sales", operations)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CreateCodes {
    /// How many to make, such as `7KQM-X2PD-94TH`. Give this or `codes`.
    count: Option<Whole<1, 100_000>>,
    /// Your own, of 1 to 64 characters. Case, spaces and hyphens are ignored.
    #[schemars(length(min = 1, max = 100_000))]
    codes: Option<Vec<Name>>,
    /// How many reservations may use each. Default: 1.
    max_uses: Option<Quantity>,
    /// Default: never.
    expires_at: Option<Moment>,
}

async fn create(
    app: App,
    Admin(actor): Admin,
    PathName(sale): PathName,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): BulkBody<CreateCodes>,
) -> Reply<NewCodes> {
    let call = Call::write("create_codes")
        .arg("key", key)
        .arg("sale", sale)
        .opt("count", body.count)
        .opt("codes", body.codes)
        .opt("max_uses", body.max_uses)
        .opt("expires_at", body.expires_at);
    reply::answer(Answer { created: true, ..app.store.call(&actor, call).await? }).map(Json::never_stored)
}

async fn list(
    app: App,
    Admin(actor): Admin,
    PathName(sale): PathName,
    Paged(page, _): Paged,
) -> Reply<List<AccessCode>> {
    let codes = page.of(&app, &actor, Call::read("find_codes").arg("sale", sale), "code").await?;
    reply::json(codes).map(Json::never_stored)
}

async fn revoke(app: App, Admin(actor): Admin, PathNames(sale, code): PathNames, _: NoQuery) -> Reply<AccessCode> {
    app.answer(&actor, Call::write("revoke_code").arg("sale", sale).arg("code", code)).await
}
