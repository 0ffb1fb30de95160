//! Tells a hot item from a stuck one. A batch waits its turn for a hot item, whose lock changes
//! hands every few milliseconds. An item that an open transaction has locked is remembered, and
//! only tried, so that it does not hold up the rest of each batch.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::store::batches::Locking;
use crate::store::{CROWDED_WAIT_MS, TURN_WAIT_MS};

const CROWDED_MEMORY: Duration = Duration::from_secs(10);
/// For what cannot be skipped: a duplicate's uncommitted row in a unique index.
const DUPLICATE_WAIT_MS: i32 = 5;
/// After a wait ran out, batches wait for nothing for this long. It bounds the time lost where
/// one transaction has locked a great many items.
const CAUTION: Duration = Duration::from_millis(500);
const MEMORY: Duration = Duration::from_secs(2);
const MAX_STUCK: usize = 256;

struct Shop {
    stuck: Vec<String>,
    wait_ms: i32,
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
            return Locking { wait_ms: DUPLICATE_WAIT_MS, stuck: None, first: true };
        }
        let (wait_ms, stuck) = shop.map_or((TURN_WAIT_MS, Vec::new()), |shop| (shop.wait_ms, shop.stuck.clone()));
        // Batches that lock last and batches that lock first can stand in each other's way, so after any trouble all
        // lock first for a while.
        Locking { wait_ms, stuck: Some(stuck), first: shop.is_some() }
    }

    pub fn note_timeout(&self, shop: &str) {
        let now = Instant::now();
        self.shops().insert(
            shop.to_owned(),
            Shop { stuck: Vec::new(), wait_ms: TURN_WAIT_MS, cautious_until: now + CAUTION, forget_at: now + MEMORY },
        );
    }

    pub fn note_lost_race(&self, shop: &str) {
        let now = Instant::now();
        let calm = Shop { stuck: Vec::new(), wait_ms: TURN_WAIT_MS, cautious_until: now, forget_at: now };
        let mut shops = self.shops();
        let shop = shops.entry(shop.to_owned()).or_insert(calm);
        shop.forget_at = shop.forget_at.max(now + MEMORY);
    }

    /// Takes a batch's list of stuck items, from which it has dropped those that it could lock.
    pub fn note_stuck(&self, shop: &str, mut stuck: Vec<String>, blocked: bool) {
        let mut shops = self.shops();
        let Some(shop) = shops.get_mut(shop) else { return };
        let now = Instant::now();
        if blocked && stuck.is_empty() {
            // A wait ran out, yet what was in the way is only hot. So the next try waits its turn, for longer.
            *shop = Shop { stuck, wait_ms: CROWDED_WAIT_MS, cautious_until: now, forget_at: now + CROWDED_MEMORY };
            return;
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_wait_that_ran_out_for_a_hot_item_makes_the_next_one_longer() {
        let contention = Contention::default();
        let wait_ms = |shop: &str| contention.locking(shop, false).wait_ms;
        for (shop, timed_out, stuck) in
            [("calm", false, vec![]), ("hot", true, vec![]), ("stuck", true, vec!["A".into()])]
        {
            if timed_out {
                contention.note_timeout(shop);
            }
            contention.note_stuck(shop, stuck, true);
            assert_eq!(wait_ms(shop) == CROWDED_WAIT_MS, shop == "hot", "{shop}");
        }
    }
}
