//! Tells a hot item from a stuck one. A batch waits its turn for a hot item, whose lock changes
//! hands every few milliseconds. An item that an open transaction has locked is remembered, and
//! only tried, so that it does not hold up the rest of each batch.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::store::batches::Locking;

const TURN_WAIT_MS: i32 = 50;
/// For what cannot be skipped: a twin's uncommitted row in a unique index.
const TWIN_WAIT_MS: i32 = 5;
/// After a wait ran out, batches wait for nothing for this long. It bounds the time lost where
/// one transaction has locked a great many items.
const CAUTION: Duration = Duration::from_millis(500);
const MEMORY: Duration = Duration::from_secs(2);
const MAX_STUCK: usize = 256;

struct Shop {
    stuck: Vec<String>,
    cautious_until: Instant,
    forget_at: Instant,
}

#[derive(Default)]
pub struct Contention(Mutex<HashMap<String, Shop>>);

impl Contention {
    pub fn locking(&self, shop: &str, failed_before: bool) -> Locking {
        let mut shops = self.shops();
        let now = Instant::now();
        shops.retain(|_, shop| shop.forget_at > now);
        let shop = shops.get(shop);
        if failed_before || shop.is_some_and(|shop| shop.cautious_until > now) {
            return Locking { wait_ms: TWIN_WAIT_MS, stuck: None };
        }
        Locking { wait_ms: TURN_WAIT_MS, stuck: Some(shop.map(|shop| shop.stuck.clone()).unwrap_or_default()) }
    }

    pub fn note_timeout(&self, shop: &str) {
        let now = Instant::now();
        self.shops().insert(
            shop.to_owned(),
            Shop { stuck: Vec::new(), cautious_until: now + CAUTION, forget_at: now + MEMORY },
        );
    }

    /// Takes a batch's list of stuck items, from which it has dropped those that it could lock.
    pub fn note_stuck(&self, shop: &str, mut stuck: Vec<String>, blocked: bool) {
        let mut shops = self.shops();
        if blocked && stuck.is_empty() {
            // What was in the way is only hot, so the next try should wait its turn.
            shops.remove(shop);
        }
        let Some(shop) = shops.get_mut(shop) else { return };
        let now = Instant::now();
        if shop.cautious_until > now {
            // Such a batch was given no list, so it knows only of its own items.
            stuck.append(&mut shop.stuck);
            stuck.sort_unstable();
            stuck.dedup();
        }
        stuck.truncate(MAX_STUCK);
        shop.stuck = stuck;
        if blocked {
            shop.forget_at = now + MEMORY;
        }
    }

    fn shops(&self) -> MutexGuard<'_, HashMap<String, Shop>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
