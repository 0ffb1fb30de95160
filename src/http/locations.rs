//! Where stock can lie.

use axum::extract::State;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::App;
use super::auth::{Reader, Stock};
use super::input::{Body, PathName, Query};
use super::openapi::answers::Location;
use super::openapi::{self, Routes, get, put};
use super::page::Page;
use super::reply::{self, Reply};
use super::values::Whole;
use crate::store::Call;

pub fn router() -> Routes {
    let operations = [
        get("/v1/locations", list_locations, "list_locations", "List locations").lists::<Location>(),
        put("/v1/locations/{location}", put_location, "put_location", "Create or change a location")
            .about("`main` always exists.")
            .example(json!({"priority": 50}))
            .answers::<Location>()
            .creates::<Location>(),
    ];
    openapi::tagged("Items", operations)
}

async fn list_locations(State(app): State<App>, Reader(actor): Reader, mut query: Query) -> Reply {
    let page = Page::read(&mut query, 100)?;
    query.finish()?;
    reply::json(&page.of_view(&app.store, &actor, "locations", "location", "true").await?)
}

type Priority = Whole<-1_000_000, 1_000_000>;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PutLocation {
    /// Lower ones are drawn on first. Default: 100.
    priority: Option<Priority>,
}

async fn put_location(
    State(app): State<App>,
    Stock(actor): Stock,
    PathName(location): PathName,
    Body(body): Body<PutLocation>,
) -> Reply {
    let call =
        Call::write("put_location").arg("location", location).opt("priority", body.priority.map(|priority| priority.0));
    reply::answer(app.store.call(&actor, call).await?)
}
