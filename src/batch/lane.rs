//! Works off one lane: forms its batches, and gives blocked requests their further tries.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::Notify;

use super::blocked::Blocked;
use super::send::fail;
use super::{Batcher, Job, MAX_WEIGHT};
use crate::store::PATIENCE;
use crate::store::batches::Batch;

/// A call costs about as much as deciding dozens of requests, so a crowd's batches aim for this many lines.
const WORTHWHILE: usize = 128;
/// Writes keep Postgres far busier than refusals do, so it should not rest while a large batch gathers.
const WORTHWHILE_WRITES: usize = 64;
const CROWD: usize = 4;

impl<B: Batch> Batcher<B> {
    pub(super) async fn work_off(self: Arc<Self>, key: B, arrival: Arc<Notify>) {
        let mut blocked = Blocked::new();
        let (mut crowded, mut worthwhile) = (false, WORTHWHILE);
        loop {
            let is_round = blocked.any_due();
            if !is_round && self.waiting(&key) == 0 {
                if let Some(next_round) = blocked.next_round() {
                    let _ = tokio::time::timeout_at(next_round.into(), arrival.notified()).await;
                } else if self.close(&key) {
                    return;
                }
                continue;
            }

            self.gather(&key, crowded, worthwhile).await;
            // The batch goes on growing while it waits for a connection.
            let connection = self.store.pool().get(B::SHARE).await;
            let jobs = self.take(&key, &mut blocked.due);
            crowded = jobs.len() >= CROWD;
            match connection {
                Ok(mut connection) => {
                    self.count(&key, &jobs);
                    let size = jobs.len();
                    let sent = self.decide(&key, &mut connection, jobs).await;
                    worthwhile = if sent.written * 2 > size { WORTHWHILE_WRITES } else { WORTHWHILE };
                    blocked.add(sent.held_up, is_round);
                }
                Err(error) => fail(jobs, &error.into()),
            }
        }
    }

    fn count(&self, key: &B, batch: &[Job<B>]) {
        if let Some(first) = batch.first() {
            let metrics = self.metrics(key);
            metrics.sizes.record(batch.len());
            metrics.waits.record(first.arrived.elapsed());
        }
    }

    /// In lines, of which each request has one or more.
    fn waiting(&self, key: &B) -> usize {
        self.lanes().open.get(key).map_or(0, |lane| lane.load.weight())
    }

    fn is_crowd(&self, key: &B) -> bool {
        self.lanes().open.get(key).is_some_and(|lane| lane.queue.len() >= CROWD)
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
            for job in jobs.into_iter().rev() {
                lane.load.add(B::weight(&job.request));
                lane.queue.push_front(job);
            }
        }
    }

    /// In a crowd, lets the requests that this process has already received join the batch. It only
    /// yields, and stops as soon as that brings no more.
    async fn gather(&self, key: &B, crowded: bool, worthwhile: usize) {
        let mut before = self.waiting(key);
        while (crowded || self.is_crowd(key)) && before < worthwhile {
            tokio::task::yield_now().await;
            let now = self.waiting(key);
            if now <= before {
                break;
            }
            before = now;
        }
    }

    /// The next requests in arrival order. A second one for the same reservation waits its turn.
    fn take(&self, key: &B, due: &mut VecDeque<Job<B>>) -> Vec<Job<B>> {
        let mut taken = Vec::new();
        {
            let lanes = &mut *self.lanes();
            let Some(lane) = lanes.open.get_mut(key) else { return taken };
            let mut next_in_lane = || {
                let job = lane.queue.pop_front()?;
                lane.load.remove(B::weight(&job.request));
                lanes.queued -= 1;
                Some(job)
            };
            let mut weight = 0;
            while weight < MAX_WEIGHT
                && let Some(job) = due.pop_front().or_else(&mut next_in_lane)
            {
                weight += B::weight(&job.request);
                taken.push(job);
            }
        }

        taken.retain(|job| !job.reply.is_closed());
        let too_old = Instant::now().checked_sub(PATIENCE * 2);
        for job in taken.extract_if(.., |job| Some(job.arrived) < too_old) {
            let _ = job.reply.send(Err(self.shed(key)));
        }
        let mut ids = HashSet::with_capacity(taken.len());
        let is_twin: Vec<bool> = taken.iter().map(|job| !ids.insert(B::id(&job.request))).collect();
        let mut is_twin = is_twin.into_iter();
        self.put_back(key, taken.extract_if(.., |_| is_twin.next() == Some(true)).collect());
        taken
    }
}
