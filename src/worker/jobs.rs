//! The jobs that are written in SQL (sql/jobs), and that `earmark.maintain()` also runs.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::db::pool::Share;
use crate::store::{Error, Store};

#[derive(Clone, Copy)]
pub struct Job {
    name: &'static str,
    share: Share,
    /// The pause after a round that found work, and after one that found none.
    pause_ms: (u64, u64),
}

pub const ALL: [Job; 8] = [
    Job { name: "events", share: Share::Any, pause_ms: (50, 100) },
    Job { name: "expiry", share: Share::Any, pause_ms: (100, 250) },
    Job { name: "queues", share: Share::Any, pause_ms: (25, 100) },
    Job { name: "pacing", share: Share::Any, pause_ms: (50, 100) },
    Job { name: "rejections", share: Share::Any, pause_ms: (100, 250) },
    Job { name: "sales", share: Share::Any, pause_ms: (250, 250) },
    Job { name: "audit", share: Share::Reports, pause_ms: (2000, 2000) },
    Job { name: "retention", share: Share::Any, pause_ms: (250, 2000) },
];

impl Job {
    pub async fn run(self, store: Store, stop: CancellationToken) {
        super::repeat(self.name, &stop, || self.run_once(&store, &stop)).await;
    }

    /// Takes the shops in turn, a step each, so that one shop's backlog or fault delays no other.
    async fn run_once(self, store: &Store, stop: &CancellationToken) -> Result<Duration, Error> {
        let shops = store.due_shops(self.name).await?;
        let pause = Duration::from_millis(if shops.is_empty() { self.pause_ms.1 } else { self.pause_ms.0 });

        let mut turns: VecDeque<(String, Value)> = shops.into_iter().map(|shop| (shop, json!({}))).collect();
        while let Some((shop, progress)) = turns.pop_front() {
            match stop.run_until_cancelled(store.work(self.share, &shop, self.name, &progress)).await {
                None => break,
                Some(Ok(next)) => turns.extend(next.map(|next| (shop, next))),
                Some(Err(Error::Contended)) => {}
                Some(Err(error @ Error::Unavailable(_))) => return Err(error),
                Some(Err(error)) => tracing::error!(worker = self.name, ?shop, %error, "a step failed"),
            }
        }
        Ok(pause)
    }
}
