//! The calls that take many requests at once.

mod by_id;
mod decided;
mod reserve;

use std::collections::BTreeMap;
use std::hash::Hash;
use std::time::Duration;

use tokio_postgres::types::{FromSqlOwned, Json, Type};

pub(super) use self::by_id::look_up;
pub use self::by_id::{Confirm, Confirms, Lookups, Releases};
pub use self::decided::{Decided, Outcome};
pub use self::reserve::{Reserve, ReserveLine, Reserves};
use super::Actor;
use crate::db::pool::{Connection, DbError, Param, Share};

const TIME_LIMIT: Duration = Duration::from_secs(20);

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
        trip: Trip<'_>,
        requests: &[&Self::Request],
    ) -> impl Future<Output = Result<Decided, DbError>> + Send;
}

/// How a batch deals with locks: see `lock_items` in sql/stock.
pub struct Locking {
    pub wait_ms: i32,
    pub stuck: Option<Vec<String>>,
}

/// One batch's way to the database and back.
pub struct Trip<'a> {
    pub connection: &'a mut Connection,
    pub locking: Locking,
    /// The `traceparent` of each request that has one, by its reservation's id, for the events.
    pub traces: BTreeMap<&'a str, &'a str>,
}

impl Trip<'_> {
    /// Calls a function that locks items. Each of those ends in the same three parameters.
    pub(super) async fn decide(self, function: &str, params: &[Param<'_>]) -> Result<Decided, DbError> {
        let traces = (!self.traces.is_empty()).then_some(Json(&self.traces));
        let last: [Param; _] =
            [(&self.locking.wait_ms, Type::INT4), (&traces, Type::JSONB), (&self.locking.stuck, Type::TEXT_ARRAY)];
        call(self.connection, function, &[params, &last].concat()).await
    }
}

/// The statement is a bare `select f(…)`, the form that Citus hands to the shop's node.
pub(super) async fn call<T: FromSqlOwned>(
    connection: &mut Connection,
    function: &str,
    params: &[Param<'_>],
) -> Result<T, DbError> {
    let places: Vec<String> = (1..=params.len()).map(|place| format!("${place}")).collect();
    let sql = format!("select earmark_core.{function}({})", places.join(", "));
    connection.query(&sql, params, TIME_LIMIT).await?[0].try_get(0).map_err(DbError::Statement)
}

pub(super) fn column<'a, R, T>(requests: &[&'a R], field: impl FnMut(&'a R) -> T) -> Vec<T> {
    requests.iter().copied().map(field).collect()
}
