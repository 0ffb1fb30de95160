//! Where stock can lie.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::http::App;
use crate::http::auth::{Reader, Stock};
use crate::http::input::{Body, PathName};
use crate::http::openapi::{self, Route, delete, get, put};
use crate::http::page::{List, Paged};
use crate::http::query::NoQuery;
use crate::http::reply::{self, Reply};
use crate::http::resources::Location;
use crate::http::values::Whole;
use crate::store::{Call, views};

pub fn routes() -> Vec<Route> {
    let operations = [
        get("/v1/locations", list_locations, "list_locations", "List locations"),
        put("/v1/locations/{location}", put_location, "put_location", "Create or change a location")
            .about("`main` always exists.")
            .example(json!({"priority": 50}))
            .also(201, "Created"),
        delete("/v1/locations/{location}", delete_location, "delete_location", "Delete a location")
            .about("It must have no units, no open order and no part in a live sale. Its history stays.")
            .refuses(&["wrong_state"]),
    ];
    openapi::tagged("Items", operations)
}

async fn list_locations(app: App, Reader(actor): Reader, Paged(page, _): Paged) -> Reply<List<Location>> {
    reply::json(page.of_view(&app, &actor, views::LOCATIONS).await?)
}

type Priority = Whole<-1_000_000, 1_000_000>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PutLocation {
    /// Lower ones are drawn on first. Default: 100.
    priority: Option<Priority>,
}

async fn put_location(
    app: App,
    Stock(actor): Stock,
    PathName(location): PathName,
    Body(body): Body<PutLocation>,
) -> Reply<Location> {
    let call = Call::write("put_location").arg("location", location).opt("priority", body.priority);
    app.answer(&actor, call).await
}

async fn delete_location(app: App, Stock(actor): Stock, PathName(location): PathName, _: NoQuery) -> Reply<Location> {
    app.answer(&actor, Call::write("delete_location").arg("location", location)).await
}
