//! What the delivery workers ask of the database (sql/delivery): leases, and the rounds run under them.

use std::collections::HashSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio_postgres::Row;
use tokio_postgres::types::{Json, Type};

use super::time::Time;
use super::{Error, Store};
use crate::db::pool::{Param, Share};

/// The position of a test event, which is not in the feed.
pub const TEST_POSITION: i64 = 0;

/// The right to deliver to one endpoint, for as long as `token` is the latest.
pub struct Lease {
    pub shop: String,
    pub endpoint: String,
    token: i64,
}

/// An endpoint at the start of a round. It holds secrets, and so is not `Debug`.
#[derive(Deserialize)]
pub struct Endpoint {
    /// None for a broker.
    pub url: Option<String>,
    pub secrets: Vec<String>,
    /// Each that it wants, or none for all.
    types: Option<Vec<String>>,
    pub batch_size: Option<usize>,
    pub concurrency: usize,
    /// The breaker is open: one request shows whether it may close.
    pub probing: bool,
    /// There is no room for more retries, so the feed must wait.
    pub full: bool,
    pub retrying: u32,
    pub position: i64,
    /// Events before `position` that retention removed before they were sent.
    pub skipped: i64,
    pub retries: Vec<Stored>,
    /// A probe from further on in the feed, which is all that this round sends.
    pub ahead: Option<Stored>,
    /// The positions that such probes have delivered.
    sent_ahead: Vec<i64>,
    /// Subjects with waiting events that are not among `retries`.
    pub blocked: HashSet<String>,
}

/// An event's text, from the feed or from the retries.
#[derive(Deserialize)]
pub struct Stored {
    pub position: i64,
    pub attempts: u32,
    pub body: String,
}

/// A stretch of the feed, without what the endpoint does not want or has had.
pub struct Stretch {
    pub events: Vec<Stored>,
    pub through: i64,
}

#[derive(Default, Serialize)]
pub struct Report {
    /// The endpoint's new position.
    pub through: i64,
    /// Retries that are over.
    pub settled: Vec<i64>,
    /// Events of the feed, up to `through`, that are wanted and were not delivered.
    pub parked: Vec<Parked>,
    pub failed: Vec<Failed>,
    pub any_delivered: bool,
    pub any_rejected: bool,
    /// Failures that speak against the endpoint, rather than against an event.
    pub strikes: u32,
    pub last_error: Option<String>,
    pub pause_seconds: Option<u64>,
    pub gone: bool,
    pub overflow: bool,
    pub sent_ahead: Option<i64>,
    #[serde(skip)]
    pub attempts: Vec<Attempt>,
}

#[derive(Serialize)]
pub struct Parked {
    pub position: i64,
    pub subject: String,
    pub body: String,
}

#[derive(Serialize)]
pub struct Failed {
    pub position: i64,
    pub error: String,
}

#[derive(Debug, Serialize)]
pub struct Attempt {
    pub id: String,
    pub position: i64,
    pub events: usize,
    pub at: Time,
    pub ms: u128,
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Deserialize)]
pub struct Recorded {
    /// More is due, and the lease was renewed. Otherwise it was given up.
    pub more: bool,
    pub failing: bool,
    pub died: u32,
    /// The reason, where this round disabled the endpoint.
    pub disabled: Option<String>,
}

fn millis(duration: Duration) -> i32 {
    duration.as_millis() as i32
}

impl Store {
    pub async fn claim_endpoints(&self, brokers: &[&str], most: usize, term: Duration) -> Result<Vec<Lease>, Error> {
        let params: [Param; 3] =
            [(&brokers, Type::TEXT_ARRAY), (&(most as i32), Type::INT4), (&millis(term), Type::INT4)];
        let rows = self.query(Share::Any, "select * from earmark_core.claim_endpoints($1, $2, $3)", &params).await?;
        Ok(rows.iter().map(|row| Lease { shop: row.get(0), endpoint: row.get(1), token: row.get(2) }).collect())
    }

    /// False where the lease has passed to another. A term of zero gives it up.
    pub async fn renew_lease(&self, lease: &Lease, term: Duration) -> Result<bool, Error> {
        let sql = "select to_json(earmark_core.renew_lease($1, $2, $3, $4))";
        Ok(self.under_lease(lease, sql, &[(&millis(term), Type::INT4)]).await? == Some(true))
    }

    /// None where the lease is lost, or the endpoint was disabled.
    pub async fn begin_round(&self, lease: &Lease, most_retries: usize) -> Result<Option<Endpoint>, Error> {
        let sql = "select earmark_core.begin_round($1, $2, $3, $4)";
        self.under_lease(lease, sql, &[(&(most_retries as i32), Type::INT4)]).await
    }

    pub async fn events_to_deliver(&self, shop: &str, endpoint: &Endpoint, most: usize) -> Result<Stretch, Error> {
        let sql =
            "select position, event from earmark_core.scan_events($1, $2, $3, earmark_core.max_round_bytes(), $4)";
        let params: [Param; _] = [
            (&shop, Type::TEXT),
            (&endpoint.position, Type::INT8),
            (&(most as i64), Type::INT8),
            (&endpoint.types, Type::TEXT_ARRAY),
        ];
        let rows = self.query(Share::Any, sql, &params).await?;
        let stored = |row: &Row| Some(Stored { position: row.get(0), attempts: 0, body: row.get::<_, Option<_>>(1)? });
        let events = rows.iter().filter_map(stored).filter(|event| !endpoint.sent_ahead.contains(&event.position));
        Ok(Stretch { events: events.collect(), through: rows.last().map_or(endpoint.position, |row| row.get(0)) })
    }

    /// None where the lease is lost, and nothing was written.
    pub async fn record_round(
        &self,
        lease: &Lease,
        term: Duration,
        report: &Report,
    ) -> Result<Option<Recorded>, Error> {
        let sql = "select earmark_core.record_round($1, $2, $3, $4, $5::jsonb, $6)";
        let (round, attempts) = (serde_json::to_string(report)?, Json(&report.attempts));
        self.under_lease(lease, sql, &[(&millis(term), Type::INT4), (&round, Type::TEXT), (&attempts, Type::JSON)])
            .await
    }

    pub async fn attach_broker(&self, name: &str, types: Option<&[String]>, concurrency: i32) -> Result<(), Error> {
        let params: [Param; 3] = [(&name, Type::TEXT), (&types, Type::TEXT_ARRAY), (&concurrency, Type::INT4)];
        self.query(Share::Any, "select earmark_core.attach_broker($1, $2, $3)", &params).await.map(drop)
    }

    /// Every shop's endpoints, as the shop and the id.
    pub async fn endpoints(&self) -> Result<Vec<(String, String)>, Error> {
        let rows = self.query(Share::Any, "select shop, id from earmark_core.endpoints", &[]).await?;
        Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
    }

    /// True where more is left to do.
    pub async fn tidy_endpoint(&self, shop: &str, id: &str) -> Result<bool, Error> {
        let params: [Param; 2] = [(&shop, Type::TEXT), (&id, Type::TEXT)];
        Ok(self.query(Share::Any, "select earmark_core.tidy_endpoint($1, $2)", &params).await?[0].try_get(0)?)
    }

    async fn under_lease<T: for<'de> Deserialize<'de>>(
        &self,
        lease: &Lease,
        sql: &str,
        further: &[Param<'_>],
    ) -> Result<Option<T>, Error> {
        let mut params: Vec<Param> =
            vec![(&lease.shop, Type::TEXT), (&lease.endpoint, Type::TEXT), (&lease.token, Type::INT8)];
        params.extend_from_slice(further);
        let answer: Option<Json<T>> = self.query(Share::Any, sql, &params).await?[0].try_get(0)?;
        Ok(answer.map(|json| json.0))
    }
}
