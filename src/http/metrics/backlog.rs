//! What is behind or needs a person in one shop, read from the database at a scrape.

use std::sync::Arc;
use std::time::Duration;

use tokio_postgres::types::Type;

use crate::db::pool::Share;
use crate::http::cache::Cache;
use crate::metrics::{Sheet, Value};
use crate::store::{Error, Store};

/// Well within the 10 seconds that Prometheus gives a scrape.
const TIME_LIMIT: Duration = Duration::from_secs(4);

/// A gauge's name, its help, and its value in SQL.
type Gauge = (&'static str, &'static str, &'static str);

const HEALTH: &[Gauge] = &[
    ("overdue_holds", "Holds past their deadline and not yet expired.", "overdue_holds"),
    ("expiry_lag_seconds", "How overdue the oldest such hold is.", "extract(epoch from expiry_lag)"),
    ("unsequenced_events", "Committed events that have no position yet.", "unsequenced_events"),
    ("event_lag_seconds", "How long the oldest such event has waited.", "extract(epoch from event_lag)"),
    ("waiting_buyers", "Buyers who wait in a line.", "waiting"),
    ("line_lag_seconds", "How long a line has been left with work to do.", "extract(epoch from line_lag)"),
    ("short_items", "Items with a shortfall.", "short_items"),
    ("unmatched_payments", "Unmatched payments that are not yet settled.", "unmatched_payments"),
    ("restore_stopped", "1 while a restore or a failover has sales stopped.", "(restored_at is not null)::int"),
    ("audit_findings", "What the last scheduled audit found.", "audit_findings"),
    ("audit_timestamp_seconds", "When that audit ran.", "extract(epoch from audited_at)"),
];

const DELIVERY: &[Gauge] = &[
    (
        "delivery_lag_events",
        "How far the slowest enabled endpoint is behind the feed.",
        "max(lag) filter (where enabled)",
    ),
    ("delivery_retrying_events", "Events that wait to be sent again.", "sum(retrying) filter (where enabled)"),
    ("delivery_dead_events", "Events given up on.", "sum(dead)"),
    ("delivery_failing_endpoints", "Endpoints that are failing.", "count(*) filter (where state = 'failing')"),
    (
        "delivery_given_up_endpoints",
        "Endpoints that Earmark has disabled.",
        "count(*) filter (where disabled_reason not in ('by_request', 'restored'))",
    ),
];

type Readings = Arc<[(&'static Gauge, f64)]>;

/// Scrapes that come together share one reading.
pub struct Backlogs(Cache<String, Readings>);

impl Default for Backlogs {
    fn default() -> Self {
        Self(Cache::new(Duration::from_millis(500), 1000))
    }
}

impl Backlogs {
    /// Figures that cannot be read are left out: old ones would pass for new.
    pub async fn report(&self, store: &Store, shop: &str, sheet: &mut Sheet) {
        let reading = tokio::time::timeout(TIME_LIMIT, self.0.get(shop.to_owned(), 0, || read(store, shop))).await;
        if let Ok(Err(Error::Internal(cause))) = &reading {
            tracing::error!(?shop, %cause, "cannot read the backlog for /metrics");
        }
        let readings = reading.ok().and_then(Result::ok);
        let (labels, was_read) = ([("shop", shop)], Value::Gauge(readings.is_some().into()));
        sheet.add("database_read", "1 where this scrape could read the shop's figures.", &labels, was_read);
        for &(&(name, help, _), value) in readings.as_deref().unwrap_or_default() {
            sheet.add(name, help, &labels, Value::Gauge(value));
        }
    }
}

async fn read(store: &Store, shop: &str) -> Result<Readings, Error> {
    let mut readings = Vec::new();
    for (gauges, view, if_null) in
        [(HEALTH, "earmark.health", None), (DELIVERY, "earmark_core.endpoint_rows", Some(0.0))]
    {
        let columns: Vec<String> = gauges.iter().map(|(.., value)| format!("({value})::float8")).collect();
        let sql = format!("select {} from {view} where shop = $1", columns.join(", "));
        let row = store.query(Share::Reads, &sql, &[(&shop, Type::TEXT)]).await?.pop();
        let Some(row) = row else { continue };
        for (column, gauge) in gauges.iter().enumerate() {
            readings.extend(row.try_get::<_, Option<f64>>(column)?.or(if_null).map(|value| (gauge, value)));
        }
    }
    Ok(readings.into())
}
