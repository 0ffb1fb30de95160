//! Refuses work at once while the database is down, instead of letting each request find out.
//!
//! A failure or a silence only raises a suspicion. What opens the breaker is a check that fails while
//! nothing else gets an answer either, so a full pool, a long lock or a killed backend does not.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{DbError, Pool};
use crate::db::breaker::CONNECT_TIMEOUT;
use crate::db::server::Server;
use crate::metrics::PROCESS;

pub const SUSPICIOUS_SILENCE: Duration = Duration::from_millis(500);
const PING_LIMIT: Duration = Duration::from_secs(1);
const PROBE_EVERY: Duration = Duration::from_millis(500);

impl Pool {
    /// Does the work, unless the breaker is open or opens meanwhile. `silence` is how long the work may
    /// take, with no answer to anything else, before the database is checked. `connected` is when its connection
    /// was made, or asked for.
    pub(super) async fn guarded<T>(
        &self,
        silence: Duration,
        connected: Instant,
        work: impl Future<Output = Result<T, DbError>>,
    ) -> Result<T, DbError> {
        let breaker = self.breaker();
        let mut state = breaker.state.subscribe();
        if let Some(outage) = &state.borrow_and_update().outage {
            return Err(DbError::Unreachable(outage.clone()));
        }
        let mut work = pin!(work);
        loop {
            let answers = breaker.answers();
            tokio::select! {
                biased;
                result = &mut work => {
                    match result {
                        Err(DbError::Unreachable(_)) => self.suspect(),
                        Err(DbError::TimedOut) => breaker.distrust_all(),
                        _ => {}
                    }
                    return result;
                }
                _ = state.changed() => return Err(DbError::Unreachable("it stopped answering".into())),
                () = sleep(silence) => if breaker.leads_to_former_primary(connected) {
                    return Err(DbError::Unreachable("another server has become the primary".into()));
                } else if breaker.answers() == answers {
                    self.suspect();
                },
            }
        }
    }

    fn suspect(&self) {
        if !self.breaker().is_checking.swap(true, Ordering::AcqRel) {
            let pool = self.clone();
            tokio::spawn(async move {
                pool.check().await;
                pool.breaker().is_checking.store(false, Ordering::Release);
            });
        }
    }

    async fn check(&self) {
        let breaker = self.breaker();
        let answers = breaker.answers();
        // A pooled connection first: it is cheaper, and may work where a new one cannot be made.
        let mut ping = pin!(self.ping_idle_connection());
        let is_silent = timeout(PING_LIMIT, &mut ping).await.is_err();
        if breaker.answers() != answers {
            return;
        }
        let probed = self.probe(breaker.probe_limit()).await;
        let is_silent = is_silent && (probed.is_err() || timeout(PING_LIMIT, ping).await.is_err());
        match probed {
            _ if breaker.answers() != answers => {}
            Err(cause) => self.wait_out(cause.into()).await,
            Ok(()) if is_silent => {
                tracing::warn!("the database answers new connections only, so the old ones are dropped");
                breaker.set(None);
            }
            // A long lock would otherwise have this connect again and again.
            Ok(()) => sleep(PROBE_EVERY).await,
        }
    }

    async fn wait_out(&self, cause: Arc<str>) {
        tracing::error!(%cause, "the database is down, and requests are refused until it is back");
        PROCESS.breaker_openings.inc();
        self.breaker().set(Some(cause));
        self.breaker().forget_distance();

        // They overlap, since one that was sent into the outage may hang on after it.
        let mut probes = FuturesUnordered::new();
        let mut turns = interval(PROBE_EVERY);
        turns.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                _ = turns.tick() => probes.push(self.probe(CONNECT_TIMEOUT)),
                Some(probed) = probes.next() => if probed.is_ok() {
                    break;
                },
            }
        }
        self.breaker().set(None);
        tracing::info!("the database is back");
    }

    /// Asks on a new connection. A server that turns it away, say for having too many, is still up.
    async fn probe(&self, limit: Duration) -> Result<(), String> {
        let ask = async {
            let (client, driver) = self.target().dial().await?;
            // It would outlive the probe on a server that never answers.
            let _driver = AbortOnDropHandle::new(driver);
            let connected = Instant::now();
            Server::behind(&client).await.map(|server| self.breaker().note_server(&server, connected))
        };
        let is_refusal = |code: &str| !code.starts_with("08") && !code.starts_with("57P");
        match timeout(limit, ask).await {
            Ok(Ok(())) => Ok(()),
            Ok(Err(error)) if error.code().is_some_and(|code| is_refusal(code.code())) => Ok(()),
            Ok(Err(error)) => Err(format!("{:#}", anyhow::Error::from(error))),
            Err(_) => Err("it does not answer".into()),
        }
    }
}
