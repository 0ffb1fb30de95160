//! The one poller for each shop, which this process's waiting clients share. It reads a counter for
//! each queue that someone watches, and the reservations only where that has moved.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use crate::store::reservation::{Queue, Status};
use crate::store::{Actor, Error, Store};

const MAX_WATCHERS: usize = 50_000;
const PAUSE: Duration = Duration::from_millis(100);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);
const IDS_PER_READ: usize = 1000;

pub struct Watchers {
    by_shop: Mutex<HashMap<String, HashMap<Queue, Watched>>>,
    places: Arc<Semaphore>,
}

impl Default for Watchers {
    fn default() -> Self {
        Self { by_shop: Mutex::default(), places: Arc::new(Semaphore::new(MAX_WATCHERS)) }
    }
}

/// A reservation's watchers, and the queue's count of changes when it was last read for them.
type Watched = HashMap<String, (watch::Sender<Status>, Option<i64>)>;

/// A reservation that has to be read again.
struct Stale {
    status: watch::Sender<Status>,
    changes: i64,
}

impl Watchers {
    pub fn watch(self: &Arc<Self>, store: &Store, actor: &Actor, status: Status) -> Result<Watcher, Error> {
        let place = self.places.clone().try_acquire_owned().map_err(|_| {
            Error::refusal("busy", format!("{MAX_WATCHERS} clients are waiting already; poll without `wait`"))
        })?;
        let mut by_shop = self.lock();
        let queues = by_shop.entry(actor.shop.clone()).or_insert_with(|| {
            tokio::spawn(self.clone().run(store.clone(), actor.shop.clone()));
            HashMap::new()
        });
        let watched = queues.entry(status.queue.clone()).or_default().entry(status.id.clone());
        let (sender, _) = watched.or_insert_with(|| (watch::Sender::new(status), None));
        Ok(Watcher { status: sender.subscribe(), _place: place })
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, HashMap<Queue, Watched>>> {
        self.by_shop.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn run(self: Arc<Self>, store: Store, shop: String) {
        while let Some(queues) = self.watched_queues(&shop) {
            let started = Instant::now();
            // However many are watching, the poller leaves the database alone for half of the time.
            let pause = match self.round(&store, &shop, &queues).await {
                Ok(()) => PAUSE.max(started.elapsed()),
                Err(error) => {
                    tracing::debug!(%error, "waiting clients are held up");
                    PAUSE_AFTER_FAILURE
                }
            };
            tokio::time::sleep(pause).await;
        }
    }

    /// Forgets the clients that have gone. Others join under the same lock, so none is left without a poller.
    fn watched_queues(&self, shop: &str) -> Option<Vec<Queue>> {
        let mut by_shop = self.lock();
        let queues = by_shop.get_mut(shop)?;
        queues.retain(|_, watched| {
            watched.retain(|_, (sender, _)| sender.receiver_count() > 0);
            !watched.is_empty()
        });
        if queues.is_empty() {
            by_shop.remove(shop);
            return None;
        }
        Some(queues.keys().cloned().collect())
    }

    async fn round(&self, store: &Store, shop: &str, queues: &[Queue]) -> Result<(), Error> {
        let changes = store.queue_changes(shop, queues).await?;
        let mut stale: Vec<Stale> = Vec::new();
        if let Some(watched_queues) = self.lock().get(shop) {
            for (queue, changes) in queues.iter().zip(changes) {
                let watched = watched_queues.get(queue).into_iter().flat_map(HashMap::values);
                let behind = watched.filter(|(_, seen)| *seen != Some(changes));
                stale.extend(behind.map(|(status, _)| Stale { status: status.clone(), changes }));
            }
        }
        // Those at the front are the likeliest to have news.
        stale.sort_by_cached_key(|stale| stale.status.borrow().position);

        for stale in stale.chunks(IDS_PER_READ) {
            let ids: Vec<String> = stale.iter().map(|stale| stale.status.borrow().id.clone()).collect();
            let found = store.look_up(shop, &ids).await?;
            let mut by_shop = self.lock();
            for (stale, found) in stale.iter().zip(found) {
                let Some(found) = found else { continue };
                let entry = by_shop.get_mut(shop).and_then(|queues| queues.get_mut(&found.queue)?.get_mut(&found.id));
                if let Some((_, seen)) = entry {
                    *seen = Some(stale.changes);
                }
                stale.status.send_if_modified(|known| {
                    let has_moved = known.position != found.position;
                    *known = found;
                    has_moved
                });
            }
        }
        Ok(())
    }
}

/// One waiting client's view of its reservation.
pub struct Watcher {
    status: watch::Receiver<Status>,
    _place: OwnedSemaphorePermit,
}

impl Watcher {
    pub fn latest(&mut self) -> Status {
        self.status.borrow_and_update().clone()
    }

    /// Waits for a change since `latest`.
    pub async fn until_moved(&mut self) {
        let _ = self.status.changed().await;
    }

    pub async fn until_decided(&mut self) {
        let _ = self.status.wait_for(|status| status.position.is_none()).await;
    }
}
