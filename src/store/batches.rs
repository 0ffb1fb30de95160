//! The calls that take many requests at once: packs them into arrays, and unpacks the answers.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use postgres_protocol::types::text_from_sql;
use serde_json::value::RawValue;
use tokio_postgres::types::{FromSql, Json, Type};

use super::reservation::{Decoded, Reservation, elements, record_fields};
use super::{Actor, Answer, Error, Refusal};
use crate::db::pool::{Connection, DbError, Param, Share};
use crate::trace::TraceParent;

const TIME_LIMIT: Duration = Duration::from_secs(20);

/// `Error::Contended` for a request that was blocked, and should be tried again.
pub type Outcome = Result<Answer<Bytes>, Error>;

/// How a batch deals with locks: see `lock_items` in sql/stock.
pub struct Locking {
    pub wait_ms: i32,
    pub stuck: Option<Vec<String>>,
}

/// The `traceparent` of each request that has one, by its reservation's id, for the events.
pub struct Traces<'a>(pub(super) Option<Json<BTreeMap<&'a str, &'a str>>>);

impl<'a> Traces<'a> {
    pub fn of(traced: impl Iterator<Item = (&'a str, &'a TraceParent)>) -> Self {
        let traces: BTreeMap<_, _> = traced.map(|(id, trace)| (id, trace.as_str())).collect();
        Self((!traces.is_empty()).then_some(Json(traces)))
    }
}

pub struct Decided {
    pub outcomes: Vec<Outcome>,
    pub stuck: Vec<String>,
}

/// What the requests of one batch have in common, and how to send them.
pub trait Batch: Clone + Eq + Hash + Send + Sync + 'static {
    type Request: Send + Sync + 'static;
    const SHARE: Share;
    const WRITES: bool = true;

    fn actor(&self) -> &Actor;
    /// The reservation that a request is about. A batch has each at most once.
    fn id(request: &Self::Request) -> &str;
    /// The work that a request brings, in lines.
    fn weight(_request: &Self::Request) -> usize {
        1
    }
    fn send(
        &self,
        connection: &mut Connection,
        requests: &[&Self::Request],
        locking: &Locking,
        traces: &Traces<'_>,
    ) -> impl Future<Output = Result<Decided, DbError>> + Send;
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Reserves {
    pub actor: Arc<Actor>,
    pub sale: Option<String>,
}

pub struct Reserve {
    pub id: String,
    pub buyer: String,
    /// Sorted by SKU, then by location with the unnamed last.
    pub lines: Vec<ReserveLine>,
    pub hold_seconds: Option<i32>,
    pub metadata: Option<Box<RawValue>>,
    pub waitlist: bool,
    /// Distinct.
    pub identities: Vec<String>,
}

pub struct ReserveLine {
    pub sku: String,
    pub location: Option<String>,
    pub quantity: i32,
}

/// The distinct values, and each value's number among them, from 1 as in SQL. They are sorted, so
/// that Postgres walks each index once.
fn distinct(values: Vec<&str>) -> (Vec<&str>, Vec<i32>) {
    let mut sorted = values.clone();
    sorted.sort_unstable();
    sorted.dedup();
    let numbers = values.iter().map(|value| sorted.partition_point(|other| other <= value) as i32).collect();
    (sorted, numbers)
}

pub(super) fn column<'a, R, T>(requests: &[&'a R], field: impl FnMut(&'a R) -> T) -> Vec<T> {
    requests.iter().copied().map(field).collect()
}

impl Batch for Reserves {
    type Request = Reserve;
    const SHARE: Share = Share::Reserves;

    fn actor(&self) -> &Actor {
        &self.actor
    }

    fn id(request: &Reserve) -> &str {
        &request.id
    }

    fn weight(request: &Reserve) -> usize {
        request.lines.len()
    }

    async fn send(
        &self,
        connection: &mut Connection,
        requests: &[&Reserve],
        locking: &Locking,
        traces: &Traces<'_>,
    ) -> Result<Decided, DbError> {
        let lines: Vec<&ReserveLine> = requests.iter().flat_map(|request| &request.lines).collect();
        let (skus, items) = distinct(column(&lines, |line| line.sku.as_str()));
        let (buyers, buyer_of) = distinct(column(requests, |request| request.buyer.as_str()));
        let mut line_end = 0;
        let line_ends = column(requests, |request| {
            line_end += request.lines.len() as i32;
            line_end
        });
        // Null where no request has any, which spares the batch some steps.
        let waitlist = requests.iter().any(|r| r.waitlist).then(|| column(requests, |request| request.waitlist));
        let identities = requests.iter().any(|request| !request.identities.is_empty()).then(|| {
            column(requests, |request| (!request.identities.is_empty()).then(|| request.identities.join("\u{1}")))
        });
        let params: [Param; 18] = [
            (&self.actor.shop, Type::TEXT),
            (&self.actor.name, Type::TEXT),
            (&self.sale, Type::TEXT),
            (&skus, Type::TEXT_ARRAY),
            (&buyers, Type::TEXT_ARRAY),
            (&column(requests, |request| &request.id), Type::TEXT_ARRAY),
            (&buyer_of, Type::INT4_ARRAY),
            (&column(requests, |request| request.hold_seconds), Type::INT4_ARRAY),
            (&column(requests, |request| request.metadata.as_ref().map(Json)), Type::JSONB_ARRAY),
            (&waitlist, Type::BOOL_ARRAY),
            (&identities, Type::TEXT_ARRAY),
            (&line_ends, Type::INT4_ARRAY),
            (&items, Type::INT4_ARRAY),
            (&column(&lines, |line| &line.location), Type::TEXT_ARRAY),
            (&column(&lines, |line| line.quantity), Type::INT4_ARRAY),
            (&locking.wait_ms, Type::INT4),
            (&traces.0, Type::JSONB),
            (&locking.stuck, Type::TEXT_ARRAY),
        ];
        let sql = "select earmark_core.reserve_batch($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18)";
        decide(connection, sql, &params).await
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Confirms(pub Arc<Actor>);

pub struct Confirm {
    pub id: String,
    pub payment: Option<String>,
    pub allow_late: Option<bool>,
    pub expected_version: Option<i64>,
}

impl Batch for Confirms {
    type Request = Confirm;
    const SHARE: Share = Share::Any;

    fn actor(&self) -> &Actor {
        &self.0
    }

    fn id(request: &Confirm) -> &str {
        &request.id
    }

    async fn send(
        &self,
        connection: &mut Connection,
        requests: &[&Confirm],
        locking: &Locking,
        traces: &Traces<'_>,
    ) -> Result<Decided, DbError> {
        let params: [Param; 9] = [
            (&self.0.shop, Type::TEXT),
            (&self.0.name, Type::TEXT),
            (&column(requests, |request| &request.id), Type::TEXT_ARRAY),
            (&column(requests, |request| &request.payment), Type::TEXT_ARRAY),
            (&column(requests, |request| request.allow_late), Type::BOOL_ARRAY),
            (&column(requests, |request| request.expected_version), Type::INT8_ARRAY),
            (&locking.wait_ms, Type::INT4),
            (&traces.0, Type::JSONB),
            (&locking.stuck, Type::TEXT_ARRAY),
        ];
        decide(connection, "select earmark_core.confirm_batch($1, $2, $3, $4, $5, $6, $7, $8, $9)", &params).await
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Releases {
    pub actor: Arc<Actor>,
    pub reason: Option<String>,
}

impl Batch for Releases {
    type Request = String;
    const SHARE: Share = Share::Reserves;

    fn actor(&self) -> &Actor {
        &self.actor
    }

    fn id(request: &String) -> &str {
        request
    }

    async fn send(
        &self,
        connection: &mut Connection,
        ids: &[&String],
        locking: &Locking,
        traces: &Traces<'_>,
    ) -> Result<Decided, DbError> {
        let params: [Param; 7] = [
            (&self.actor.shop, Type::TEXT),
            (&self.actor.name, Type::TEXT),
            (&self.reason, Type::TEXT),
            (&ids, Type::TEXT_ARRAY),
            (&locking.wait_ms, Type::INT4),
            (&traces.0, Type::JSONB),
            (&locking.stuck, Type::TEXT_ARRAY),
        ];
        decide(connection, "select earmark_core.release_batch($1, $2, $3, $4, $5, $6, $7)", &params).await
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Lookups(pub Arc<Actor>);

impl Batch for Lookups {
    type Request = String;
    const SHARE: Share = Share::Reads;
    const WRITES: bool = false;

    fn actor(&self) -> &Actor {
        &self.0
    }

    fn id(request: &String) -> &str {
        request
    }

    async fn send(
        &self,
        connection: &mut Connection,
        ids: &[&String],
        _: &Locking,
        _: &Traces<'_>,
    ) -> Result<Decided, DbError> {
        look_up(connection, &self.0.shop, ids).await
    }
}

pub(super) async fn look_up(connection: &mut Connection, shop: &str, ids: &[&String]) -> Result<Decided, DbError> {
    decide(connection, "select earmark_core.look_up($1, $2)", &[(&shop, Type::TEXT), (&ids, Type::TEXT_ARRAY)]).await
}

/// The statement is a bare `select f(…)`, the form that Citus hands to the shop's node.
pub(super) async fn decide(connection: &mut Connection, sql: &str, params: &[Param<'_>]) -> Result<Decided, DbError> {
    let rows = connection.query(sql, params, TIME_LIMIT).await?;
    rows[0].try_get(0).map_err(DbError::Statement)
}

impl<'a> FromSql<'a> for Decided {
    fn from_sql(_: &Type, raw: &'a [u8]) -> Decoded<Self> {
        let [stuck, outcomes, answers] = record_fields(raw)?;
        let (outcomes, answers) = (elements(outcomes)?, elements(answers)?);
        let count = |kind: &[u8]| outcomes.iter().filter(|outcome| **outcome == kind).count();
        let mut changed = answers.iter();
        let mut queued = changed.clone().skip(count(b"ok"));
        let mut replayed = queued.clone().skip(count(b"queued"));

        let answer = |row: Option<&&[u8]>, replayed: bool| -> Decoded<Outcome> {
            let mut json = Vec::with_capacity(384);
            let reservation = Reservation::from_row(row.ok_or("a batch lacks answers")?)?;
            serde_json::to_writer(&mut json, &reservation)?;
            Ok(Ok(Answer { replayed, created: false, waited: reservation.waited, body: json.into() }))
        };
        // A crowd gets the same few refusals, so each is read once.
        let mut refusals: HashMap<&[u8], Error> = HashMap::new();
        let outcomes = outcomes.iter().map(|outcome| match *outcome {
            b"ok" => answer(changed.next(), false),
            b"queued" => answer(queued.next(), false),
            b"replayed" => answer(replayed.next(), true),
            b"blocked" => Ok(Err(Error::Contended)),
            text => Ok(Err(refusals
                .entry(text)
                .or_insert_with(|| Refusal::parse(&String::from_utf8_lossy(text)).into())
                .clone())),
        });
        Ok(Self {
            outcomes: outcomes.collect::<Decoded<_>>()?,
            stuck: elements(stuck)?
                .into_iter()
                .map(|sku| Ok(text_from_sql(sku)?.to_owned()))
                .collect::<Decoded<_>>()?,
        })
    }

    fn accepts(kind: &Type) -> bool {
        *kind == Type::RECORD
    }
}
