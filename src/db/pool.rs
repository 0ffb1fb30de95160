//! The connection pool, and the shares of it that slow kinds of work may take.

mod cancel;
mod connection;
mod isolation;
mod line;
mod outages;
mod receipts;
mod scarcity;
mod slow_start;
mod turns;

use std::sync::Arc;
use std::time::{Duration, Instant};

use deadpool_postgres::{
    Hook, HookError, Manager, ManagerConfig, Object, PoolError, Runtime, Status, TimeoutType, Timeouts,
};
use tokio::sync::Semaphore;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};

pub use self::connection::{Connection, is_outage};
use self::isolation::Isolation;
use self::line::Line;
use self::outages::SUSPICIOUS_SILENCE;
use self::receipts::Receipts;
use super::breaker::{Breaker, CONNECT_TIMEOUT};
use super::server::Server;
use super::target::Target;
use crate::metrics::PROCESS;

const WAIT: Duration = Duration::from_secs(3);

pub type Param<'a> = (&'a (dyn ToSql + Sync), Type);

/// What a connection is wanted for. No capped kind can starve the others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Share {
    /// Short calls that must get through: key checks and background steps.
    Any,
    /// Batches of reserves and of releases.
    Reserves,
    /// Writes outside the batches, which may wait for someone's lock.
    Writes,
    Reads,
    /// Audits, imports and exports.
    Reports,
    /// As `Any`, and first while connections are cold or few: payments, and the readiness probe.
    Urgent,
    /// As `Any`, for a rehearsal, which is there to warm new connections.
    Warming,
}

impl Share {
    fn name(self) -> &'static str {
        self.cap().map_or("any", |cap| ["reserves", "writes", "reads", "reports"][cap])
    }

    fn cap(self) -> Option<usize> {
        [Self::Reserves, Self::Writes, Self::Reads, Self::Reports].iter().position(|capped| *capped == self)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum DbError {
    #[error("no database connection is free")]
    Exhausted,
    #[error("the database cannot be reached: {0}")]
    Unreachable(Arc<str>),
    #[error("{0}")]
    OutOfRoom(Arc<str>),
    #[error("the database did not answer in time")]
    TimedOut,
    #[error("{}", .0.as_db_error().map_or_else(|| .0.to_string(), |error| error.message().to_owned()))]
    Statement(tokio_postgres::Error),
}

impl DbError {
    fn unreachable(cause: impl Into<anyhow::Error>) -> Self {
        Self::Unreachable(format!("{:#}", cause.into()).into())
    }

    /// What Postgres said, where it refused the statement.
    pub fn of_server(&self) -> Option<&tokio_postgres::error::DbError> {
        match self {
            Self::Statement(error) => error.as_db_error(),
            _ => None,
        }
    }

    pub fn code(&self) -> Option<&SqlState> {
        self.of_server().map(tokio_postgres::error::DbError::code)
    }
}

#[derive(Clone)]
pub struct Pool(Arc<Shared>);

struct Shared {
    connections: deadpool_postgres::Pool,
    target: Target,
    /// Each with its size.
    shares: [(Arc<Semaphore>, usize); 4],
    breaker: Arc<Breaker>,
    isolation: Arc<Isolation>,
    receipts: Arc<Receipts>,
    line: Line,
}

impl Pool {
    pub fn new(target: &Target, size: usize) -> anyhow::Result<Self> {
        let breaker = Arc::new(Breaker::default());
        let judge = breaker.clone();
        let isolation = Arc::new(Isolation::default());
        let receipts = Arc::new(Receipts::new(size));
        let observers = (isolation.clone(), breaker.clone(), receipts.clone());
        let line = Line::default();
        let manager =
            Manager::from_connect(target.config().clone(), line.slow_start.dialler(target), ManagerConfig::default());
        let connections = deadpool_postgres::Pool::builder(manager)
            .max_size(size)
            // The connection used last has its plans made and its caches warm.
            .queue_mode(deadpool::managed::QueueMode::Lifo)
            .runtime(Runtime::Tokio1)
            .wait_timeout(Some(WAIT))
            .create_timeout(Some(CONNECT_TIMEOUT))
            .post_create(Hook::async_fn(move |client, connection| {
                let (isolation, breaker, receipts) = observers.clone();
                let greeting = async move {
                    let server = Server::behind(client).await?;
                    isolation.note_default(&server);
                    breaker.note_server(&server, connection.created);
                    // It may lead to a new primary, which must sell nothing before it is checked.
                    if receipts.is_empty() { Ok(()) } else { receipts.check(client, &isolation).await }
                };
                Box::pin(async {
                    let greeted = tokio::time::timeout(CONNECT_TIMEOUT, greeting).await;
                    greeted.map_err(|_| HookError::message("it does not answer"))?.map_err(HookError::Backend)
                })
            }))
            .pre_recycle(Hook::sync_fn(move |_, connection| match judge.distrusts(connection.created) {
                true => Err(HookError::message("it dates from before an outage")),
                false => Ok(()),
            }))
            .build()?;
        let shares =
            [3, 5, 4, 8].map(|divisor| (size / divisor).max(1)).map(|most| (Arc::new(Semaphore::new(most)), most));
        Ok(Self(Arc::new(Shared { connections, target: target.clone(), shares, breaker, isolation, receipts, line })))
    }

    pub fn size(&self) -> usize {
        let Status { max_size, .. } = self.status();
        max_size
    }

    pub fn status(&self) -> Status {
        self.0.connections.status()
    }

    /// Whether the breaker is open.
    pub fn is_down(&self) -> bool {
        self.0.breaker.is_open()
    }

    fn breaker(&self) -> &Breaker {
        &self.0.breaker
    }

    fn target(&self) -> &Target {
        &self.0.target
    }

    pub async fn get(&self, share: Share) -> Result<Connection, DbError> {
        let asked = Instant::now();
        // Boxed, since connecting takes much state, and every waiting request would have room for it.
        let connection = self.guarded(SUSPICIOUS_SILENCE, asked, Box::pin(self.wait_for_connection(share))).await;
        let label = [("share", share.name())];
        match connection {
            Ok(_) => PROCESS.pool_waits.get_or_create(&label).observe(asked.elapsed().as_secs_f64()),
            Err(DbError::Exhausted) => _ = PROCESS.pool_timeouts.get_or_create(&label).inc(),
            Err(_) => {}
        }
        connection
    }

    async fn wait_for_connection(&self, share: Share) -> Result<Connection, DbError> {
        let permit = match share.cap() {
            None => None,
            Some(cap) => {
                let (permits, most) = &self.0.shares[cap];
                // Cold sessions that only wait in line for an item slow each other, so half as many go.
                let is_halved = matches!(share, Share::Reserves | Share::Writes) && self.breaker().is_recovering();
                let acquire = permits.clone().acquire_many_owned(if is_halved && *most > 1 { 2 } else { 1 });
                tokio::time::timeout(WAIT, acquire).await.map_err(|_| DbError::Exhausted)?.ok()
            }
        };
        let asked = Instant::now();
        let client = self.0.line.get(&self.0.connections, share).await.map_err(|error| match error {
            PoolError::Timeout(TimeoutType::Wait) => DbError::Exhausted,
            other => DbError::unreachable(other),
        })?;
        if Object::metrics(&client).recycled.is_none() {
            self.breaker().note_connected(asked.elapsed());
        }
        Ok(Connection::new(client, self.clone(), permit))
    }

    fn take_back(&self, client: Object) {
        if self.breaker().distrusts(Object::metrics(&client).created) {
            // In the pool it would pass for a free one, and let its next borrower open another.
            return drop(Object::take(client));
        }
        drop(client);
        self.0.line.note_returned();
    }

    /// The breaker hears of the answer, if there is one.
    async fn ping_idle_connection(&self) {
        let at_once = Timeouts { wait: Some(Duration::ZERO), create: Some(Duration::ZERO), recycle: None };
        if self.status().available > 0
            && let Ok(client) = self.0.connections.timeout_get(&at_once).await
        {
            let mut connection = Connection::new(client, self.clone(), None);
            let _ = connection.query("select", &[], CONNECT_TIMEOUT).await;
        }
    }
}
