//! `/metrics`, for Prometheus. A key gets its own shop's series, and a key of `default` the process's too.

mod scrapers;

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use axum::response::Response;
use prometheus_client::encoding::text::{encode, encode_registry};
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;

use self::scrapers::{Scraper, Scrapers};
use super::cache::Cache;
use super::openapi::{self, Route, get};
use super::query::NoQuery;
use super::{App, reply};
use crate::db::pool::Pool;
use crate::metrics::{self, PROCESS};
use crate::store::Error;
use crate::store::monitoring::Gauge;

/// The shop of `EARMARK_ADMIN_KEY`, and so of whoever runs the process.
const OPERATOR: &str = "default";
/// Well within the 10 seconds that Prometheus gives a scrape.
const TIME_LIMIT: Duration = Duration::from_secs(4);

type Readings = Arc<[(&'static Gauge, f64)]>;

pub struct Scrapes {
    scrapers: Scrapers,
    /// By shop. Scrapes that come together share one reading.
    readings: Cache<String, Readings>,
}

impl Default for Scrapes {
    fn default() -> Self {
        Self { scrapers: Scrapers::default(), readings: Cache::new(Duration::from_millis(500), 1000) }
    }
}

pub fn routes() -> Vec<Route> {
    let example = "# TYPE earmark_breaker_open gauge\nearmark_breaker_open 0\n# EOF\n";
    let scrape = get("/metrics", scrape, "get_metrics", "Read the metrics")
        .about("For Prometheus. A key gets its own shop's series, and a key of `default` also the process's.")
        .sends("application/openmetrics-text", "The series, as OpenMetrics text", example);
    openapi::tagged("Operations", [scrape])
}

async fn scrape(app: App, Scraper(actor): Scraper, _: NoQuery) -> Result<Response, Error> {
    let (shop, pool, mut text) = (&actor.shop, app.store.pool(), String::new());
    encode_registry(&mut text, &backlog(&app, shop).await).map_err(Error::internal)?;
    encode_registry(&mut text, &metrics::shop(shop).registry).map_err(Error::internal)?;
    let mut process = metrics::registry(None);
    let help = "1 while the database is down and requests are refused at once";
    process.register("breaker_open", help, ConstGauge::new(i64::from(pool.is_down())));
    if shop == OPERATOR {
        encode_registry(&mut text, &PROCESS.registry).map_err(Error::internal)?;
        add_pool(pool, &mut process);
    }
    encode(&mut text, &process).map_err(Error::internal)?;
    Ok(reply::document(StatusCode::OK, "application/openmetrics-text; version=1.0.0; charset=utf-8", text.into()))
}

/// Figures that cannot be read are left out: old ones would pass for new.
async fn backlog(app: &App, shop: &str) -> Registry {
    let read = app.scrapes.readings.get(shop.to_owned(), 0, async || Ok(app.store.gauges(shop).await?.into()));
    let reading = tokio::time::timeout(TIME_LIMIT, read).await;
    if let Ok(Err(Error::Internal(cause))) = &reading {
        tracing::error!(?shop, %cause, "cannot read the backlog for /metrics");
    }
    let (readings, mut registry) = (reading.ok().and_then(Result::ok), metrics::registry(Some(shop)));
    let was_read = ConstGauge::new(i64::from(readings.is_some()));
    registry.register("database_read", "1 where this scrape could read the shop's figures", was_read);
    for &(&(name, help, _), value) in readings.as_deref().unwrap_or_default() {
        registry.register(name, help, ConstGauge::new(value));
    }
    registry
}

fn add_pool(pool: &Pool, registry: &mut Registry) {
    use prometheus_client::metrics::{family::Family, gauge::Gauge};

    let (status, connections) = (pool.status(), Family::<_, Gauge>::default());
    for (state, count) in [("idle", status.available), ("in_use", status.size.saturating_sub(status.available))] {
        connections.get_or_create(&[("state", state)]).set(count as i64);
    }
    registry.register("pool_connections", "Open connections to the database", connections);
    registry.register(
        "pool_limit",
        "The most connections that the pool opens",
        ConstGauge::new(status.max_size as i64),
    );
    let versioned = registry.sub_registry_with_label(("version".into(), env!("CARGO_PKG_VERSION").into()));
    versioned.register("build_info", "Always 1. Its label has the version", ConstGauge::new(1_i64));
}
