//! What the caller's own key is.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::http::App;
use crate::http::auth::Reader;
use crate::http::openapi::{self, Route, get};
use crate::http::query::NoQuery;
use crate::http::reply::{self, Reply};
use crate::store::Error;
use crate::store::time::Time;

pub fn routes() -> Vec<Route> {
    openapi::tagged("Operations", [get("/v1/me", me, "get_me", "Read what this key is")])
}

/// An API key, without its secret.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({
    "shop": "default", "id": "3f9a1c07", "name": "warehouse", "role": "stock", "now": "2027-03-01T02:00:00.120514Z"
}))]
struct Me {
    shop: String,
    id: String,
    name: String,
    /// `admin`, `checkout`, `stock` or `read`.
    role: String,
    /// The database's clock, which decides when sales open and holds expire.
    now: Time,
}

async fn me(app: App, Reader(actor): Reader, _: NoQuery) -> Reply<Me> {
    let key = app.store.describe_key(&actor).await?;
    reply::json(key.ok_or_else(|| Error::refusal("unauthorized", "the API key is unknown or revoked"))?)
}
