//! Works off one lane: forms its batches, and gives blocked requests their further tries.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use super::send::fail;
use super::{Batcher, Job, overloaded};
use crate::store::batches::Batch;
use crate::store::{Error, PATIENCE};

/// Bounds how long a batch keeps its locks from confirms, workers and other processes.
const MAX_WEIGHT: usize = 1024;
/// A call costs about as much as deciding dozens of requests, so a crowd's batches aim for this many.
const WORTHWHILE: usize = 128;
const CROWD: usize = 4;
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

impl<B: Batch> Batcher<B> {
    pub(super) async fn work_off(self: Arc<Self>, key: B, arrival: Arc<Notify>) {
        // They hold no connection while they wait, and go back to the front together, in order.
        let mut blocked: Vec<Job<B>> = Vec::new();
        let mut retry_at = Instant::now();
        let mut crowded = false;
        loop {
            if !blocked.is_empty() && retry_at <= Instant::now() {
                blocked.sort_by_key(|job| job.arrived);
                self.put_back(&key, std::mem::take(&mut blocked));
            }
            if self.waiting(&key) == 0 {
                if !blocked.is_empty() {
                    let _ = tokio::time::timeout_at(retry_at.into(), arrival.notified()).await;
                } else if self.close(&key) {
                    return;
                }
                continue;
            }

            self.gather(&key, crowded).await;
            // The batch goes on growing while it waits for a connection.
            let connection = self.store.pool().get(B::SHARE).await;
            let jobs = self.take(&key);
            crowded = jobs.len() >= CROWD;
            let mut held_up = match connection {
                Ok(mut connection) => self.decide(&key, &mut connection, jobs).await,
                Err(error) => {
                    fail(jobs, &error.into());
                    continue;
                }
            };

            fail(held_up.extract_if(.., |job| job.arrived.elapsed() >= PATIENCE).collect(), &Error::Contended);
            if let Some(newest) = held_up.iter().map(|job| job.arrived).max() {
                let soonest = Instant::now() + (newest.elapsed() / 2).min(LONGEST_PAUSE);
                retry_at = if blocked.is_empty() { soonest } else { retry_at.min(soonest + LONGEST_PAUSE / 4) };
                blocked.append(&mut held_up);
            }
        }
    }

    fn waiting(&self, key: &B) -> usize {
        self.lanes().open.get(key).map_or(0, |lane| lane.queue.len())
    }

    /// False where a request has just arrived.
    fn close(&self, key: &B) -> bool {
        let mut lanes = self.lanes();
        lanes.open.get(key).is_some_and(|lane| lane.queue.is_empty()) && lanes.open.remove(key).is_some()
    }

    fn put_back(&self, key: &B, jobs: Vec<Job<B>>) {
        let lanes = &mut *self.lanes();
        if let Some(lane) = lanes.open.get_mut(key) {
            lanes.queued += jobs.len();
            jobs.into_iter().rev().for_each(|job| lane.queue.push_front(job));
        }
    }

    /// In a crowd, lets the requests that this process has already received join the batch. It only
    /// yields, and stops as soon as that brings no more.
    async fn gather(&self, key: &B, crowded: bool) {
        let mut before = self.waiting(key);
        while (crowded || before >= CROWD) && before < WORTHWHILE {
            tokio::task::yield_now().await;
            let now = self.waiting(key);
            if now <= before {
                break;
            }
            before = now;
        }
    }

    /// The next requests in arrival order. A second one for the same reservation waits its turn.
    fn take(&self, key: &B) -> Vec<Job<B>> {
        let mut taken = Vec::new();
        {
            let lanes = &mut *self.lanes();
            let Some(lane) = lanes.open.get_mut(key) else { return taken };
            let mut weight = 0;
            while weight < MAX_WEIGHT
                && let Some(job) = lane.queue.pop_front()
            {
                weight += B::weight(&job.request);
                taken.push(job);
            }
            lanes.queued -= taken.len();
        }

        let too_old = Instant::now().checked_sub(PATIENCE * 2);
        fail(taken.extract_if(.., |job| job.reply.is_closed() || Some(job.arrived) < too_old).collect(), &overloaded());
        let mut ids = HashSet::with_capacity(taken.len());
        let is_twin: Vec<bool> = taken.iter().map(|job| !ids.insert(B::id(&job.request))).collect();
        let mut is_twin = is_twin.into_iter();
        self.put_back(key, taken.extract_if(.., |_| is_twin.next() == Some(true)).collect());
        taken
    }
}
