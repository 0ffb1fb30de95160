//! Whether the database is down, and which connections may lead to a server that is gone.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use tokio::sync::watch;

use super::server::Server;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Or three times what connecting takes, where the database is far away.
const PROBE_LIMIT: Duration = Duration::from_millis(1500);
const RECOVERY: Duration = Duration::from_secs(10);

pub struct State {
    /// Why it is open.
    pub outage: Option<Arc<str>>,
    /// Connections from before this may lead to a server that is gone.
    since: Instant,
    /// Each primary that has been reached, by its start, and when that first was.
    primaries: Vec<(SystemTime, Instant)>,
}

pub struct Breaker {
    pub state: watch::Sender<State>,
    started: Instant,
    answers: AtomicU64,
    pub is_checking: AtomicBool,
    /// The quickest since the last outage.
    connect_ms: AtomicU64,
}

impl Default for Breaker {
    fn default() -> Self {
        let started = Instant::now();
        Self {
            state: watch::Sender::new(State { outage: None, since: started, primaries: Vec::new() }),
            started,
            answers: AtomicU64::new(0),
            is_checking: AtomicBool::new(false),
            connect_ms: AtomicU64::new(CONNECT_TIMEOUT.as_millis() as u64),
        }
    }
}

impl Breaker {
    pub fn is_open(&self) -> bool {
        self.state.borrow().outage.is_some()
    }

    pub fn distrusts(&self, connected: Instant) -> bool {
        connected < self.state.borrow().since
    }

    /// Whether an outage or a failover has lately cost the pool all its connections.
    pub fn is_recovering(&self) -> bool {
        let since = self.state.borrow().since;
        since > self.started && since.elapsed() < RECOVERY
    }

    /// For a connection that went silent for good: its siblings may have too. Work under way goes on.
    pub fn distrust_all(&self) {
        self.state.send_if_modified(|state| {
            state.since = Instant::now();
            false
        });
    }

    /// Where an old primary hangs, a new connection that finds another may be the only sign of the failover:
    /// its answers hide the silence of the rest.
    pub fn note_server(&self, server: &Server, connected: Instant) {
        let Some(start) = server.primary_since else { return };
        self.state.send_if_modified(|state| {
            if state.primaries.iter().all(|(known, _)| *known != start) {
                if !state.primaries.is_empty() {
                    state.since = state.since.max(connected);
                }
                state.primaries.push((start, connected));
            }
            false
        });
    }

    pub fn leads_to_former_primary(&self, connected: Instant) -> bool {
        matches!(self.state.borrow().primaries[..], [.., _, (_, first_reached)] if connected < first_reached)
    }

    pub fn note_answer(&self) {
        self.answers.fetch_add(1, Ordering::Relaxed);
    }

    pub fn note_connected(&self, took: Duration) {
        self.connect_ms.fetch_min(took.as_millis() as u64, Ordering::Relaxed);
    }

    pub fn probe_limit(&self) -> Duration {
        Duration::from_millis(3 * self.connect_ms.load(Ordering::Relaxed)).clamp(PROBE_LIMIT, CONNECT_TIMEOUT)
    }

    pub fn answers(&self) -> u64 {
        self.answers.load(Ordering::Relaxed)
    }

    pub fn set(&self, outage: Option<Arc<str>>) {
        self.state.send_replace(State { outage, since: Instant::now(), primaries: Vec::new() });
    }

    /// The server that comes back may be further away.
    pub fn forget_distance(&self) {
        self.connect_ms.store(CONNECT_TIMEOUT.as_millis() as u64, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pool_is_recovering_after_an_outage_but_not_at_its_start() {
        let breaker = Breaker::default();
        assert!(!breaker.is_recovering());
        breaker.set(Some("down".into()));
        breaker.set(None);
        assert!(breaker.is_recovering());
    }
}
