//! What probes, scrapes and the console's counts ask of the database.

use std::time::Duration;

use tokio_postgres::types::Type;

use super::{Error, Store};
use crate::db::pool::{Param, Share};

/// A gauge's name, its help, and its value in SQL.
pub type Gauge = (&'static str, &'static str, &'static str);

const HEALTH: &[Gauge] = &[
    ("overdue_holds", "Holds past their deadline and not yet expired", "overdue_holds"),
    ("expiry_lag_seconds", "How overdue the oldest such hold is", "extract(epoch from expiry_lag)"),
    ("unsequenced_events", "Committed events that have no position yet", "unsequenced_events"),
    ("event_lag_seconds", "How long the oldest such event has waited", "extract(epoch from event_lag)"),
    ("waiting_buyers", "Buyers who wait in a queue", "waiting"),
    ("line_lag_seconds", "How long a queue has been left with work to do", "extract(epoch from line_lag)"),
    ("short_items", "Items with a shortfall", "short_items"),
    ("unmatched_payments", "Unmatched payments that are not yet settled", "unmatched_payments"),
    ("restore_stopped", "1 while a restore or a failover has sales stopped", "(restored_at is not null)::int"),
    ("audit_findings", "What the last scheduled audit found", "audit_findings"),
    ("audit_timestamp_seconds", "When that audit ran", "extract(epoch from audited_at)"),
];

const DELIVERY: &[Gauge] = &[
    (
        "delivery_lag_events",
        "How far the slowest enabled endpoint is behind the feed",
        "max(lag) filter (where enabled)",
    ),
    ("delivery_retrying_events", "Events that wait to be sent again", "sum(retrying) filter (where enabled)"),
    ("delivery_dead_events", "Events given up on", "sum(dead)"),
    ("delivery_failing_endpoints", "Endpoints that are failing", "count(*) filter (where state = 'failing')"),
    (
        "delivery_given_up_endpoints",
        "Endpoints that Earmark has disabled",
        "count(*) filter (where disabled_reason not in ('by_request', 'restored'))",
    ),
];

impl Store {
    pub async fn is_primary(&self) -> Result<bool, Error> {
        Ok(self.query(Share::Urgent, "select not pg_is_in_recovery()", &[]).await?[0].try_get(0)?)
    }

    /// What is behind or needs a person in one shop.
    pub async fn gauges(&self, shop: &str) -> Result<Vec<(&'static Gauge, f64)>, Error> {
        let mut readings = Vec::new();
        for (gauges, view, if_null) in
            [(HEALTH, "earmark.health", None), (DELIVERY, "earmark_core.endpoint_rows", Some(0.0))]
        {
            let columns: Vec<String> = gauges.iter().map(|(.., value)| format!("({value})::float8")).collect();
            let sql = format!("select {} from {view} where shop = $1", columns.join(", "));
            let row = self.query(Share::Reads, &sql, &[(&shop, Type::TEXT)]).await?.pop();
            let Some(row) = row else { continue };
            for (column, gauge) in gauges.iter().enumerate() {
                readings.extend(row.try_get::<_, Option<f64>>(column)?.or(if_null).map(|value| (gauge, value)));
            }
        }
        Ok(readings)
    }

    /// Adds to the counts of a sale's answers. `take` is called only once there is a connection, so that counts
    /// outlast an outage. They are sent once: a statement that fails may have committed.
    pub async fn add_outcomes<'a>(
        &self,
        shop: &str,
        take: impl FnOnce() -> Vec<(&'a str, &'a str, i64)>,
    ) -> Result<(), Error> {
        let mut connection = self.pool().get(Share::Writes).await?;
        let (sales, codes, requests): (Vec<&str>, Vec<&str>, Vec<i64>) = take().into_iter().collect();
        if !sales.is_empty() {
            let sql = "select earmark_core.add_outcomes(earmark_core.enter($1, '', 1000, null), $2, $3, $4)";
            let params: [Param; _] = [
                (&shop, Type::TEXT),
                (&sales, Type::TEXT_ARRAY),
                (&codes, Type::TEXT_ARRAY),
                (&requests, Type::INT8_ARRAY),
            ];
            connection.query(sql, &params, Duration::from_secs(10)).await?;
        }
        Ok(())
    }
}
