//! A short-lived cache in which concurrent misses share one fetch.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::OnceCell;

use crate::store::Error;

struct Entry<V> {
    /// Age counts from before the fetch, so it is never understated.
    asked: Instant,
    generation: u64,
    value: OnceCell<Result<V, Error>>,
}

pub struct Cache<K, V> {
    life: Duration,
    capacity: usize,
    entries: Mutex<Entries<K, V>>,
}

struct Entries<K, V> {
    by_key: HashMap<K, Arc<Entry<V>>>,
    swept: Instant,
}

impl<K: Eq + Hash, V: Clone> Cache<K, V> {
    pub fn new(life: Duration, capacity: usize) -> Self {
        Self { life, capacity, entries: Mutex::new(Entries { by_key: HashMap::new(), swept: Instant::now() }) }
    }

    /// An entry of an earlier `generation`, or a failed one, is fetched again.
    pub async fn get<F: Future<Output = Result<V, Error>>>(
        &self,
        key: K,
        generation: u64,
        fetch: impl FnOnce() -> F,
    ) -> Result<V, Error> {
        let entry = {
            let Entries { by_key: entries, swept } = &mut *self.entries.lock().unwrap_or_else(PoisonError::into_inner);
            let now = Instant::now();
            let is_fresh = |entry: &Entry<V>| now - entry.asked < self.life;
            let usable = entries.get(&key).filter(|entry| is_fresh(entry) && entry.generation >= generation);
            match usable.map(|entry| (entry, entry.value.get())) {
                Some((_, Some(Ok(value)))) => return Ok(value.clone()),
                Some((entry, None)) => entry.clone(),
                _ => {
                    // An old entry may be a page of megabytes, so it does not stay until the cache is full.
                    let is_full = entries.len() >= self.capacity;
                    if is_full || now - *swept >= self.life {
                        *swept = now;
                        entries.retain(|_, entry| is_fresh(entry));
                        if is_full && entries.len() >= self.capacity / 2 {
                            entries.clear();
                        }
                    }
                    let entry = Arc::new(Entry { asked: now, generation, value: OnceCell::new() });
                    entries.insert(key, entry.clone());
                    entry
                }
            }
        };
        // Boxed, since a fetch's state is large and every request's future would have room for it.
        Box::pin(entry.value.get_or_init(fetch)).await.clone()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures_util::future::join_all;

    use super::*;

    const LONG: Duration = Duration::from_secs(3600);

    #[tokio::test]
    async fn concurrent_misses_share_one_fetch_until_the_next_write() {
        let (cache, fetches) = (Cache::new(LONG, 8), Cell::new(0));
        let fetch = async || {
            fetches.set(fetches.get() + 1);
            tokio::task::yield_now().await;
            Ok(fetches.get())
        };
        for (generation, expected) in [(0, 1), (0, 1), (1, 2)] {
            let values = join_all((0..20).map(|_| cache.get("key", generation, fetch))).await;
            assert!(values.into_iter().all(|value| value.unwrap() == expected));
        }
    }

    #[tokio::test]
    async fn failures_and_old_values_are_fetched_again_and_the_size_is_bounded() {
        let cache = Cache::new(LONG, 8);
        assert!(cache.get(0, 0, async || Err(Error::Contended)).await.is_err());
        for key in 0..100 {
            assert_eq!(cache.get(key, 0, async || Ok(key)).await.unwrap(), key);
            assert!(cache.entries.lock().unwrap().by_key.len() <= 8);
        }
        let cache = Cache::new(Duration::ZERO, 8);
        for value in [1, 2] {
            assert_eq!(cache.get("key", 0, async || Ok(value)).await.unwrap(), value);
        }
        cache.get("another", 0, async || Ok(3)).await.unwrap();
        assert_eq!(cache.entries.lock().unwrap().by_key.len(), 1);
    }
}
