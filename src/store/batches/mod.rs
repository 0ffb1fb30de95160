//! The calls that take many requests at once.

mod by_id;
mod decided;
mod reserve;
mod settle;

use std::collections::BTreeMap;
use std::hash::Hash;
use std::time::Duration;

use tokio_postgres::Row;
use tokio_postgres::error::DbError as ServerError;
use tokio_postgres::types::{Json, Type};

pub(super) use self::by_id::look_up;
pub use self::by_id::{Confirm, Confirms, Lookups, Releases};
pub use self::decided::{Decided, Outcome};
pub use self::reserve::{Cart, CartLine, Reserve, Reserves};
pub use self::settle::{Settlement, Settlements};
use super::binary::last_bigint;
use super::{Actor, Error};
use crate::db::pool::{Connection, DbError, Param, Share};

const TIME_LIMIT: Duration = Duration::from_secs(20);
/// This many bytes of a request weigh as much as a line.
const BYTES_PER_WEIGHT: usize = 512;

/// What the requests of one batch have in common, and how to send them.
pub trait Batch: Clone + Eq + Hash + Send + Sync + 'static {
    type Request: Send + Sync + 'static;
    const SHARE: Share;
    const WRITES: bool = true;
    /// Whether most of a batch's work needs no item's lock, so that two can be in the database at once.
    const OVERLAPS: bool = false;

    fn actor(&self) -> &Actor;
    /// The reservation that a request is about. A batch has each at most once.
    fn id(request: &Self::Request) -> &str;
    /// Whether they are one request, sent twice.
    fn is_repeat(first: &Self::Request, second: &Self::Request) -> bool;
    /// Of a request for units.
    fn sale_and_buyer(_request: &Self::Request) -> Option<(Option<&str>, &str)> {
        None
    }
    /// The work that a request brings, in lines.
    fn weight(_request: &Self::Request) -> usize {
        1
    }
    fn send(
        &self,
        trip: Trip<'_>,
        requests: &[&Self::Request],
    ) -> impl Future<Output = Result<Decided, DbError>> + Send;
}

/// How a batch deals with locks: see `lock_items` in sql/stock.
pub struct Locking {
    pub wait_ms: i32,
    pub stuck: Option<Vec<String>>,
    /// Whether to lock the items before anything is stored.
    pub first: bool,
}

/// One batch's way to the database and back.
pub struct Trip<'a> {
    pub connection: &'a mut Connection,
    pub shop: &'a str,
    pub locking: Locking,
    /// The `traceparent` of each request that has one, by its reservation's id, for the events.
    pub traces: BTreeMap<&'a str, &'a str>,
}

impl Trip<'_> {
    /// Calls a function that locks items. Each of those ends in the same five parameters, and answers a receipt last.
    async fn call(self, function: &str, params: &[Param<'_>]) -> Result<Row, DbError> {
        let traces = (!self.traces.is_empty()).then_some(Json(&self.traces));
        let last: [Param; _] =
            [(&self.locking.wait_ms, Type::INT4), (&traces, Type::JSONB), (&self.locking.stuck, Type::TEXT_ARRAY)];
        let params = [params, &last].concat();
        let receipt = |row: &Row| last_bigint(row.try_get(0).ok()?);
        let sql = statement(function, params.len() + 2);
        Ok(self.connection.write(self.shop, &sql, &params, TIME_LIMIT, receipt).await?.swap_remove(0))
    }

    /// The same for one that answers an outcome for each request.
    pub(super) async fn decide(self, function: &str, params: &[Param<'_>], size: usize) -> Result<Decided, DbError> {
        Ok(Decided::side_by_side(&self.call(function, params).await?, size))
    }
}

/// The statement is a bare `select f(…)`, the form that Citus hands to the shop's node.
fn statement(function: &str, params: usize) -> String {
    let places: Vec<String> = (1..=params).map(|place| format!("${place}")).collect();
    format!("select earmark_core.{function}({})", places.join(", "))
}

pub(super) async fn call(connection: &mut Connection, function: &str, params: &[Param<'_>]) -> Result<Row, DbError> {
    Ok(connection.query(&statement(function, params.len()), params, TIME_LIMIT).await?.swap_remove(0))
}

/// Whether a batch failed only since another transaction got there first.
pub async fn is_lost_race(connection: &mut Connection, refused: &ServerError) -> Result<bool, Error> {
    let params: [Param; _] =
        [(&refused.code().code(), Type::TEXT), (&refused.constraint(), Type::TEXT), (&refused.message(), Type::TEXT)];
    Ok(call(connection, "is_lost_race", &params).await?.try_get(0)?)
}

pub(super) fn column<'a, R, T>(requests: &[&'a R], field: impl FnMut(&'a R) -> T) -> Vec<T> {
    requests.iter().copied().map(field).collect()
}
