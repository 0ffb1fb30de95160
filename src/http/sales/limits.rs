//! Named limits: one limit over several sales.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::http::App;
use crate::http::auth::{Admin, Reader};
use crate::http::input::{Body, PathName};
use crate::http::openapi::{self, Route, delete, get, put};
use crate::http::page::{List, Paged};
use crate::http::query::NoQuery;
use crate::http::reply::{self, Reply};
use crate::http::resources::Limit;
use crate::http::values::Quantity;
use crate::store::Call;

pub fn routes() -> Vec<Route> {
    let operations = [
        get("/v1/limits", list, "list_limits", "List named limits"),
        get("/v1/limits/{name}", read, "get_limit", "Read a named limit"),
        put("/v1/limits/{name}", put_limit, "put_limit", "Create or change a named limit")
            .about(
                "One limit over several sales, such as three units a day. A sale joins it with `limits`, before its \
                 first request. It never starts afresh, so make one for each day.",
            )
            .example(json!({"limit_per_buyer": 3}))
            .also(201, "Created"),
        delete("/v1/limits/{name}", remove, "delete_limit", "Delete a named limit")
            .about("Only while no live sale counts against it. One that is made later under its name starts afresh.")
            .refuses(&["wrong_state"]),
    ];
    openapi::tagged("Sales", operations)
}

async fn list(app: App, Reader(actor): Reader, Paged(page, _): Paged) -> Reply<List<Limit>> {
    reply::json(page.of(&app, &actor, Call::read("find_limits"), "name").await?)
}

async fn read(app: App, Reader(actor): Reader, PathName(name): PathName, _: NoQuery) -> Reply<Limit> {
    app.answer(&actor, Call::read("get_limit").arg("name", name)).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PutLimit {
    /// Units over all of its sales, for a buyer and for each identity.
    limit_per_buyer: Quantity,
}

async fn put_limit(
    app: App,
    Admin(actor): Admin,
    PathName(name): PathName,
    Body(body): Body<PutLimit>,
) -> Reply<Limit> {
    app.answer(&actor, Call::write("put_limit").arg("name", name).arg("limit_per_buyer", body.limit_per_buyer)).await
}

async fn remove(app: App, Admin(actor): Admin, PathName(name): PathName, _: NoQuery) -> Reply<Limit> {
    app.answer(&actor, Call::write("delete_limit").arg("name", name)).await
}
