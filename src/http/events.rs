//! The event feed.

use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use serde_json::value::RawValue;
use tokio_postgres::types::Type;

use super::App;
use super::auth::Reader;
use super::input::Query;
use super::page::{List, MAX_LIMIT};
use super::reply::{self, Reply};
use crate::db::pool::Share;

pub fn router() -> Router<App> {
    Router::new().route("/v1/events", get(list))
}

async fn list(State(app): State<App>, Reader(actor): Reader, mut query: Query) -> Reply {
    let after = query.number("after", 0, 9_000_000_000_000_000_000)?.unwrap_or(0);
    let limit = query.number("limit", 1, MAX_LIMIT)?.unwrap_or(100);
    let deadline = Instant::now() + Duration::from_secs(query.number("wait", 0, 60)?.unwrap_or(0) as u64);
    query.finish()?;

    loop {
        // Numbering what has committed lets a caller read its own writes, with or without workers.
        app.store
            .query(Share::Reads, "select earmark_core.work($1, 'events', '{}')", &[(&actor.shop, Type::TEXT)])
            .await?;
        let params = [(&after as _, Type::INT8), (&limit as _, Type::INT8), (&actor.shop as _, Type::TEXT)];
        let rows = app
            .store
            .query(Share::Reads, "select position, event::text from earmark.read_events($1, $2, $3)", &params)
            .await?;
        if !rows.is_empty() || Instant::now() >= deadline || app.shutdown.is_cancelled() {
            let data: Vec<&RawValue> =
                rows.iter().map(|row| serde_json::from_str(row.get(1))).collect::<Result<_, _>>()?;
            return reply::json(&List { data, next: Some(rows.last().map_or(after, |row| row.get(0)).to_string()) });
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
