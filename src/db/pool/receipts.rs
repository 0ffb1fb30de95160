//! Remembers the latest writes that the database has answered, to find out when it has lost one, as in a failover to
//! an asynchronous standby. sql/restores/notice.sql has the other half.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error};

use super::Param;
use super::isolation::Isolation;

/// Well within the time for which the database keeps one.
const LIFE: Duration = Duration::from_secs(24 * 60 * 60);
/// The write that committed last is among this many for each connection, whatever order the answers come in.
const KEPT_PER_CONNECTION: usize = 4;

#[derive(Clone, PartialEq)]
struct Receipt {
    shop: String,
    connection: i64,
    number: i64,
    answered: Instant,
}

pub struct Receipts {
    /// The oldest first, and one for each shop and connection.
    latest: Mutex<VecDeque<Receipt>>,
    capacity: usize,
    ids: RandomState,
}

impl Receipts {
    pub fn new(pool_size: usize) -> Self {
        Self { latest: Mutex::default(), capacity: KEPT_PER_CONNECTION * pool_size, ids: RandomState::new() }
    }

    /// Tells the connection that was made at this moment from all others, of any process.
    pub fn connection_id(&self, created: Instant) -> i64 {
        self.ids.hash_one(created).cast_signed()
    }

    pub fn is_empty(&self) -> bool {
        self.lock().is_empty()
    }

    pub fn last(&self, shop: &str, connection: i64) -> Option<i64> {
        self.lock().iter().rfind(|kept| kept.connection == connection && kept.shop == shop).map(|kept| kept.number)
    }

    pub fn keep(&self, shop: &str, connection: i64, number: i64) {
        let mut latest = self.lock();
        latest.retain(|kept| kept.connection != connection || kept.shop != shop);
        if latest.len() == self.capacity {
            latest.pop_front();
        }
        latest.push_back(Receipt { shop: shop.to_owned(), connection, number, answered: Instant::now() });
    }

    /// Has the database stop its shops if it lacks one of them, or is a restored copy.
    pub async fn check(&self, client: &Client, isolation: &Isolation) -> Result<(), Error> {
        let receipts: Vec<Receipt> = {
            let mut latest = self.lock();
            latest.retain(|kept| kept.answered.elapsed() < LIFE);
            latest.iter().cloned().collect()
        };
        let (shops, connections, numbers, ages): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = (receipts.iter())
            .map(|kept| (&kept.shop, kept.connection, kept.number, kept.answered.elapsed().as_secs_f64()))
            .collect();
        let params: [Param; _] = [
            (&shops, Type::TEXT_ARRAY),
            (&connections, Type::INT8_ARRAY),
            (&numbers, Type::INT8_ARRAY),
            (&ages, Type::FLOAT8_ARRAY),
        ];
        let sql = "select missing, has_stopped from earmark_core.check_receipts($1, $2, $3, $4)";
        let row = isolation.query(client, sql, &params).await?.swap_remove(0);
        if row.try_get(1)? {
            tracing::error!(
                "the database has gone back in time: sales and deliveries are stopped until `earmark resume`"
            );
        }
        for number in row.try_get::<_, Vec<i32>>(0)? {
            self.lock().retain(|kept| *kept != receipts[number as usize - 1]);
        }
        Ok(())
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<Receipt>> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
