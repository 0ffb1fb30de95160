//! What the caller's own key is.

use axum::extract::State;
use serde::Serialize;
use tokio_postgres::types::Type;
use utoipa::ToSchema;

use super::App;
use super::auth::Reader;
use super::input::Query;
use super::openapi::{self, Routes, get};
use super::reply::{self, Reply};
use super::values::Moment;
use crate::db::pool::Share;
use crate::store::Error;
use crate::store::time::Time;

pub fn router() -> Routes {
    openapi::tagged("Operations", [get("/v1/me", me, "get_me", "Read what this key is").answers::<Me>()])
}

/// An API key, without its secret.
#[derive(Serialize, ToSchema)]
#[schema(examples(json!({
    "shop": "default", "id": "3f9a1c07", "name": "warehouse", "role": "stock", "now": "2027-03-01T02:00:00.120514Z"
})))]
struct Me {
    shop: String,
    id: String,
    name: String,
    /// `admin`, `checkout`, `stock` or `read`.
    role: String,
    /// The database's clock, which decides when sales open and holds lapse.
    #[schema(value_type = Moment)]
    now: Time,
}

async fn me(State(app): State<App>, Reader(actor): Reader, query: Query) -> Reply {
    query.finish()?;
    // The ledger calls a key `key:NAME/ID`.
    let id = actor.name.rsplit('/').next().unwrap_or_default();
    let sql = "select name, role, clock_timestamp() from earmark.api_keys where shop = $1 and id = $2";
    let rows = app.store.query(Share::Reads, sql, &[(&actor.shop, Type::TEXT), (&id, Type::TEXT)]).await?;
    let key = rows.first().ok_or_else(|| Error::refusal("unauthorized", "the API key is unknown or revoked"))?;
    reply::json(&Me {
        shop: actor.shop.clone(),
        id: id.to_owned(),
        name: key.try_get(0)?,
        role: key.try_get(1)?,
        now: Time(key.try_get(2)?),
    })
}
