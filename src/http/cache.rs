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
    entries: Mutex<HashMap<K, Arc<Entry<V>>>>,
}

impl<K: Eq + Hash, V: Clone> Cache<K, V> {
    pub fn new(life: Duration, capacity: usize) -> Self {
        Self { life, capacity, entries: Mutex::default() }
    }

    /// An entry of an earlier `generation`, or a failed one, is fetched again.
    pub async fn get<F: Future<Output = Result<V, Error>>>(
        &self,
        key: K,
        generation: u64,
        fetch: impl FnOnce() -> F,
    ) -> Result<V, Error> {
        let entry = {
            let mut entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
            let now = Instant::now();
            let is_fresh = |entry: &Entry<V>| now - entry.asked < self.life;
            let usable = entries.get(&key).filter(|entry| is_fresh(entry) && entry.generation >= generation);
            match usable.map(|entry| (entry, entry.value.get())) {
                Some((_, Some(Ok(value)))) => return Ok(value.clone()),
                Some((entry, None)) => entry.clone(),
                _ => {
                    if entries.len() >= self.capacity {
                        entries.retain(|_, entry| is_fresh(entry));
                        if entries.len() >= self.capacity / 2 {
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
