//! The one reader of a shop's newest events, which this process's waiting clients share.
//!
//! It keeps a bounded stretch of the feed and never waits for a client. One that falls behind that
//! stretch reads from the database, at its own pace, until it is back.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, watch};
use tokio_util::sync::CancellationToken;

use crate::db::pool::Share;
use crate::store::feed::{Event, Filter, Limit, Page};
use crate::store::{Error, Store};

const MAX_FOLLOWERS: usize = 10_000;
const KEPT_BYTES: usize = 8 * 1024 * 1024;
const ROUND: Limit = Limit { events: 2000, bytes: 1024 * 1024 };
/// The pause between rounds; a new client cuts it short, but not below the least.
const PAUSE: Duration = Duration::from_millis(40);
const LEAST_PAUSE: Duration = Duration::from_millis(10);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);
/// A long poll is soon followed by the next.
const LINGER: Duration = Duration::from_secs(5);

pub struct Tails {
    by_shop: Mutex<HashMap<String, Arc<Tail>>>,
    places: Arc<Semaphore>,
}

impl Default for Tails {
    fn default() -> Self {
        Self { by_shop: Mutex::default(), places: Arc::new(Semaphore::new(MAX_FOLLOWERS)) }
    }
}

struct Tail {
    shop: String,
    store: Store,
    /// Changes only when the feed does, so that idle rounds wake no one.
    recent: watch::Sender<Recent>,
    rounds_begun: AtomicU64,
    /// The number of the last finished round, and the newest position that it saw.
    last_round: watch::Sender<(u64, Result<i64, Error>)>,
    hurry: Notify,
}

/// The events up to `end`, without gaps. There is no `end` before the first round.
#[derive(Default)]
struct Recent {
    end: Option<i64>,
    events: VecDeque<Arc<Event>>,
    bytes: usize,
}

impl Recent {
    fn add(&mut self, page: Page) {
        // An erasure has changed earlier events. The page itself was read after it.
        if page.events.iter().any(|event| event.r#type == "earmark.buyer.erased") {
            (self.events, self.bytes) = Default::default();
        }
        for event in page.events {
            // A restore has skipped some positions. SQL answers those who are before or among them.
            if self.events.back().is_some_and(|last| last.position + 1 < event.position) {
                (self.events, self.bytes) = Default::default();
            }
            self.bytes += event.json.len();
            self.events.push_back(event);
        }
        self.end = Some(page.next);
        while self.bytes > KEPT_BYTES
            && let Some(oldest) = self.events.pop_front()
        {
            self.bytes -= oldest.json.len();
        }
    }

    /// None where the position lies outside what is kept here.
    fn read(&self, after: i64, filter: &Filter, limit: Limit) -> Option<Page> {
        let start = self.end? - self.events.len() as i64;
        let skipped = usize::try_from(after - start).ok().filter(|skipped| *skipped <= self.events.len())?;
        let (mut page, mut bytes) = (Page { events: Vec::new(), next: after }, 0);
        for event in self.events.range(skipped..) {
            page.next = event.position;
            if filter.matches(event) {
                page.events.push(event.clone());
                bytes += event.json.len();
                if page.events.len() >= limit.events || bytes >= limit.bytes {
                    break;
                }
            }
        }
        Some(page)
    }
}

impl Tails {
    /// Joins the shop's reader, starting it where needed.
    pub fn follow(
        self: &Arc<Self>,
        store: &Store,
        shop: &str,
        shutdown: &CancellationToken,
    ) -> Result<Follower, Error> {
        let place = self.places.clone().try_acquire_owned().map_err(|_| {
            Error::refusal("busy", format!("{MAX_FOLLOWERS} clients are waiting for events already; try again"))
        })?;
        let mut by_shop = self.lock();
        let tail = by_shop.entry(shop.to_owned()).or_insert_with(|| {
            let tail = Arc::new(Tail {
                shop: shop.to_owned(),
                store: store.clone(),
                recent: watch::Sender::default(),
                rounds_begun: AtomicU64::new(0),
                last_round: watch::Sender::new((0, Ok(0))),
                hurry: Notify::new(),
            });
            tokio::spawn(self.clone().run(tail.clone(), shutdown.clone()));
            tail
        });
        Ok(Follower { recent: tail.recent.subscribe(), tail: tail.clone(), _place: place })
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Arc<Tail>>> {
        self.by_shop.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn run(self: Arc<Self>, tail: Arc<Tail>, shutdown: CancellationToken) {
        let mut last_wanted = Instant::now();
        loop {
            let number = tail.rounds_begun.fetch_add(1, Ordering::SeqCst) + 1;
            let newest = tail.round().await;
            tail.last_round.send_modify(|last| *last = (number, newest.clone()));

            // Clients join under this lock, so none is left with a reader that has ended.
            {
                let mut by_shop = self.lock();
                if tail.recent.receiver_count() > 0 {
                    last_wanted = Instant::now();
                } else if last_wanted.elapsed() > LINGER || shutdown.is_cancelled() {
                    by_shop.remove(&tail.shop);
                    return;
                }
            }
            let end = tail.recent.borrow().end;
            match newest {
                Ok(newest) if end < Some(newest) => {}
                Ok(_) => {
                    tokio::time::sleep(LEAST_PAUSE).await;
                    let _ = tokio::time::timeout(PAUSE - LEAST_PAUSE, tail.hurry.notified()).await;
                }
                Err(_) => tokio::time::sleep(PAUSE_AFTER_FAILURE).await,
            }
        }
    }
}

impl Tail {
    async fn round(&self) -> Result<i64, Error> {
        let newest = self.store.catch_up(Share::Any, &self.shop).await?;
        let start_afresh = || drop(self.recent.send_replace(Recent { end: Some(newest), ..Recent::default() }));
        let end = self.recent.borrow().end;
        match end {
            Some(end) if end == newest => {}
            Some(end) if end < newest => {
                match self.store.scan_events(Share::Any, &self.shop, Some(end), &Filter::default(), ROUND).await {
                    Ok(page) => self.recent.send_modify(|recent| recent.add(page)),
                    // Pruned during an outage. Each client finds that out for its own position.
                    Err(Error::Refused(_)) => start_afresh(),
                    Err(error) => return Err(error),
                }
            }
            // The first round, or the database has gone back to an earlier state.
            _ => start_afresh(),
        }
        Ok(newest)
    }
}

/// One waiting client's place at a shop's reader.
pub struct Follower {
    tail: Arc<Tail>,
    recent: watch::Receiver<Recent>,
    _place: OwnedSemaphorePermit,
}

impl Follower {
    /// The newest position, as seen by a round that began after this call.
    pub async fn newest(&self) -> Result<i64, Error> {
        let begun = self.tail.rounds_begun.load(Ordering::SeqCst);
        self.tail.hurry.notify_one();
        let mut rounds = self.tail.last_round.subscribe();
        rounds.wait_for(|(number, _)| *number > begun).await.map_err(Error::internal)?.1.clone()
    }

    pub async fn read(&self, after: i64, filter: &Filter, limit: Limit) -> Result<Page, Error> {
        let page = self.recent.borrow().read(after, filter, limit);
        match page {
            Some(page) => Ok(page),
            None => self.tail.store.scan_events(Share::Reads, &self.tail.shop, Some(after), filter, limit).await,
        }
    }

    /// Waits until the feed goes on past this position.
    pub async fn passed(&mut self, position: i64) {
        let _ = self.recent.wait_for(|recent| recent.end > Some(position)).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_a_bounded_stretch_and_disowns_what_lies_outside_it() {
        let mut recent = Recent::default();
        for position in 1..=100 {
            let json = "x".repeat(KEPT_BYTES / 10);
            let event = Event { position, r#type: String::new(), subject: String::new(), json };
            recent.add(Page { events: vec![Arc::new(event)], next: position });
        }
        let read = |after, bytes| {
            let page = recent.read(after, &Filter::default(), Limit { events: 5, bytes })?;
            Some((page.events.len(), page.next))
        };
        assert_eq!(read(89, usize::MAX), None);
        assert_eq!(read(90, usize::MAX), Some((5, 95)));
        assert_eq!(read(90, 1), Some((1, 91)));
        assert_eq!(read(98, usize::MAX), Some((2, 100)));
        assert_eq!(read(100, usize::MAX), Some((0, 100)));
        assert_eq!(read(101, usize::MAX), None);
    }
}
