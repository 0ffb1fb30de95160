//! A short-lived cache in which concurrent misses share one fetch.

use std::hash::Hash;
use std::sync::Arc;
use std::time::{Duration, Instant};

use moka::policy::EvictionPolicy;

use crate::store::Error;

pub struct Cache<K, V> {
    /// By key, generation and period.
    entries: moka::future::Cache<(K, u64, u128), V>,
    life: Duration,
    started: Instant,
}

impl<K: Eq + Hash + Send + Sync + 'static, V: Clone + Send + Sync + 'static> Cache<K, V> {
    pub fn new(life: Duration, capacity: u64) -> Self {
        let entries = moka::future::Cache::builder().max_capacity(capacity).time_to_live(life);
        // The default policy would turn away every entry of a new period.
        Self { entries: entries.eviction_policy(EvictionPolicy::lru()).build(), life, started: Instant::now() }
    }

    /// A failure is not kept, and another `generation` has entries of its own.
    pub async fn get<F: Future<Output = Result<V, Error>>>(
        &self,
        key: K,
        generation: u64,
        fetch: impl FnOnce() -> F,
    ) -> Result<V, Error> {
        // moka counts an entry's age from the end of its fetch. A revoked key must stop working however slow that
        // was, so an entry serves only the period in which it was asked for.
        let key = (key, generation, self.started.elapsed().as_nanos() / self.life.as_nanos());
        if let Some(value) = self.entries.get(&key).await {
            return Ok(value);
        }
        // Boxed, since a fetch's state is large and every request's future would have room for it.
        Box::pin(self.entries.try_get_with(key, fetch())).await.map_err(Arc::unwrap_or_clone)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_value_is_kept_until_the_next_write_and_a_failure_is_not() {
        let cache = Cache::new(Duration::from_secs(3600), 8);
        assert!(cache.get("key", 0, async || Err(Error::Contended)).await.is_err());
        for (generation, fetched, expected) in [(0, 1, 1), (0, 2, 1), (1, 3, 3)] {
            assert_eq!(cache.get("key", generation, async || Ok(fetched)).await.unwrap(), expected);
        }
    }

    #[tokio::test]
    async fn a_value_is_as_old_as_the_start_of_its_fetch() {
        let life = Duration::from_millis(20);
        let cache = Cache::new(life, 8);
        let slow = async || {
            tokio::time::sleep(life).await;
            Ok(1)
        };
        cache.get("key", 0, slow).await.unwrap();
        assert_eq!(cache.get("key", 0, async || Ok(2)).await.unwrap(), 2);
    }
}
