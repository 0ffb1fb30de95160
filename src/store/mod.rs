//! Calls the SQL functions and types their answers. It holds no rule about stock.

pub mod batches;
mod binary;
pub mod buyers;
mod call;
pub mod delivery;
mod error;
pub mod feed;
mod jobs;
pub mod keys;
pub mod monitoring;
mod queues;
pub mod reservation;
pub mod stock_files;
pub mod time;
pub mod views;

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

pub use call::{Answer, Arg, Call};
pub use error::{Error, Refusal};
use tokio::sync::OnceCell;
use tokio_postgres::Row;
use tokio_postgres::types::Type;

use crate::db::pool::{Param, Pool, Share};

/// How long a request waits for someone else's lock before it is `busy`.
pub const LOCK_TIMEOUT: Duration = Duration::from_secs(3);

/// A first wait is this short, since the item may be stuck, and others are waiting for the batch or the connection.
pub const TURN_WAIT_MS: i32 = 50;
/// Where many writers take turns at an item, giving up early only sends one to the end of their line. This is as
/// long as it can be: past Postgres's `deadlock_timeout` of a second, a deadlock would outlast the API's wait.
pub const CROWDED_WAIT_MS: i32 = 900;

/// A shop, and who acts in it, as the ledger will name them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Actor {
    pub shop: String,
    pub name: String,
}

impl Actor {
    /// The ledger then names the Postgres role.
    pub fn command_line(shop: &str) -> Self {
        Self { shop: shop.to_owned(), name: String::new() }
    }
}

#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    pool: Pool,
    /// Counts this process's writes, by a hash of the shop, so that a cache can tell it is stale.
    writes: [AtomicU64; 64],
    event_types: OnceCell<Vec<String>>,
}

fn time_limit(share: Share) -> Duration {
    Duration::from_secs(if matches!(share, Share::Reports) { 1800 } else { 30 })
}

impl Store {
    pub fn new(pool: Pool) -> Self {
        Self(Arc::new(Shared { pool, writes: [const { AtomicU64::new(0) }; 64], event_types: OnceCell::new() }))
    }

    pub fn pool(&self) -> &Pool {
        &self.0.pool
    }

    /// Runs one statement, within the time that suits its share of the pool.
    pub async fn query(&self, share: Share, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>, Error> {
        Ok(self.pool().get(share).await?.query(sql, params, time_limit(share)).await?)
    }

    /// The same for one whose second column is a receipt.
    async fn write(&self, share: Share, shop: &str, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>, Error> {
        let receipt = |row: &Row| row.try_get(1).ok();
        Ok(self.pool().get(share).await?.write(shop, sql, params, time_limit(share), receipt).await?)
    }

    /// Those that a restore or a failover has stopped.
    pub async fn stopped_shops(&self) -> Result<Vec<String>, Error> {
        let sql = "select array(select shop from earmark_core.open_restores order by shop)";
        Ok(self.query(Share::Reads, sql, &[]).await?[0].try_get(0)?)
    }

    /// Each with its shop first.
    pub async fn public_sales(&self) -> Result<HashSet<(String, String)>, Error> {
        let rows = self.query(Share::Reads, "select * from earmark_core.public_sales()", &[]).await?;
        Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
    }

    /// For reads of views, where a shop that is not there would just look empty.
    pub async fn check_shop(&self, shop: &str) -> Result<(), Error> {
        self.query(Share::Reads, "select earmark_core.check_shop($1)", &[(&shop, Type::TEXT)]).await.map(drop)
    }

    pub fn writes_seen(&self, shop: &str) -> u64 {
        self.write_counter(shop).load(Ordering::Acquire)
    }

    pub fn note_write(&self, shop: &str) {
        self.write_counter(shop).fetch_add(1, Ordering::Release);
    }

    fn write_counter(&self, shop: &str) -> &AtomicU64 {
        let mut hasher = DefaultHasher::new();
        shop.hash(&mut hasher);
        &self.0.writes[hasher.finish() as usize % self.0.writes.len()]
    }
}
