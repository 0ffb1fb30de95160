//! `/metrics`, for Prometheus. A key gets its own shop's series, and a key of `default` the process's too.

mod backlog;
mod scrapers;

use std::sync::Arc;

use axum::Extension;
use axum::extract::{MatchedPath, State};
use axum::http::StatusCode;
use axum::http::request::Parts;

use self::backlog::Backlogs;
use self::scrapers::Scrapers;
use super::App;
use super::auth::Monitor;
use super::input::Query;
use super::openapi::{self, Routes, get};
use super::reply::{self, Reply};
use crate::db::pool::Pool;
use crate::metrics::{self, PROCESS, Sheet, Value};
use crate::store::Error;

/// The shop of `EARMARK_ADMIN_KEY`, and so of whoever runs the process.
const OPERATOR: &str = "default";

#[derive(Default)]
struct Memory {
    scrapers: Scrapers,
    backlogs: Backlogs,
}

pub fn router() -> Routes {
    let example = "# TYPE earmark_breaker_open gauge\nearmark_breaker_open 0.0\n# EOF\n";
    let scrape = get("/metrics", scrape, "get_metrics", "Read the metrics")
        .about("For Prometheus. A key gets its own shop's series, and a key of `default` also the process's.")
        .roles(Monitor::ROLES)
        .sends("application/openmetrics-text", "The series, as OpenMetrics text", Some(example));
    openapi::tagged("Operations", [scrape]).layer(Extension(Arc::new(Memory::default())))
}

/// Counts this request as one of that shop's.
pub fn note_caller(request: &Parts, shop: &str) {
    if let Some(route) = request.extensions.get::<MatchedPath>() {
        // A caller can make up any number of methods.
        let method = match request.method.as_str() {
            method @ ("GET" | "HEAD" | "POST" | "PUT" | "PATCH" | "DELETE") => method,
            _ => "other",
        };
        metrics::request::note_caller(shop, method, route.as_str());
    }
}

async fn scrape(
    State(app): State<App>,
    Extension(memory): Extension<Arc<Memory>>,
    query: Query,
    mut caller: Parts,
) -> Reply {
    let actor = memory.scrapers.authorize(&mut caller, &app).await?;
    query.finish()?;

    let (shop, pool, mut sheet) = (&actor.shop, app.store.pool(), Sheet::default());
    memory.backlogs.report(&app.store, shop, &mut sheet).await;
    metrics::shop(shop).report(shop, &mut sheet);
    let is_open = Value::Gauge(pool.is_down().into());
    sheet.add("breaker_open", "1 while the database is down and requests are refused at once.", &[], is_open);
    if shop == OPERATOR {
        PROCESS.report(&mut sheet);
        report_pool(pool, &mut sheet);
    }
    Ok(reply::document(StatusCode::OK, Sheet::MEDIA_TYPE, sheet.render().map_err(Error::internal)?.into()))
}

fn report_pool(pool: &Pool, sheet: &mut Sheet) {
    let gauge = |count: usize| Value::Gauge(count as f64);
    let status = pool.status();
    for (state, count) in [("idle", status.available), ("in_use", status.size.saturating_sub(status.available))] {
        sheet.add("pool_connections", "Open connections to the database.", &[("state", state)], gauge(count));
    }
    sheet.add("pool_limit", "The most connections that the pool opens.", &[], gauge(status.max_size));
    let version = [("version", env!("CARGO_PKG_VERSION"))];
    sheet.add("build_info", "Always 1. Its label has the version.", &version, gauge(1));
}
