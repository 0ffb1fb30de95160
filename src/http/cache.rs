//! A short-lived cache in which concurrent misses share one fetch.

use std::hash::Hash;
use std::sync::Arc;
use std::time::{Duration, Instant};

use moka::policy::EvictionPolicy;
use tokio::sync::OnceCell;

use crate::store::Error;

/// moka's own shared fetch panics once 200 callers in a row have hung up during it.
type Fetch<V> = Arc<OnceCell<Result<V, Error>>>;

pub struct Cache<K, V> {
    /// By key, generation and period.
    entries: moka::future::Cache<(K, u64, u128), Fetch<V>>,
    life: Duration,
    started: Instant,
}

impl<K: Clone + Eq + Hash + Send + Sync + 'static, V: Clone + Send + Sync + 'static> Cache<K, V> {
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
        // An entry serves only the period in which it was asked for, so a revoked key stops working on time.
        let key = (key, generation, self.started.elapsed().as_nanos() / self.life.as_nanos());
        if let Some(Ok(value)) = self.entries.get(&key).await.as_ref().and_then(|entry| entry.get()) {
            return Ok(value.clone());
        }
        // Boxed, since a fetch's state is large and every request's future would have room for it.
        Box::pin(async {
            let entry = self.entries.get_with_by_ref(&key, async { Fetch::default() }).await;
            let result = entry.get_or_init(fetch).await.clone();
            if result.is_err() {
                self.entries.invalidate(&key).await;
            }
            result
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::maybe_done;
    use futures_util::poll;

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
    async fn a_caller_outlasts_any_number_who_hang_up_in_their_fetch() {
        let cache = Cache::new(Duration::from_secs(3600), 8);
        let mut stays = Box::pin(maybe_done(cache.get("key", 0, async || Ok(1))));
        for _ in 0..1000 {
            let mut leaves = Box::pin(cache.get("key", 0, std::future::pending));
            let _ = (poll!(&mut leaves), poll!(&mut stays));
        }
        stays.as_mut().await;
        assert_eq!(stays.as_mut().take_output().unwrap().unwrap(), 1);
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
