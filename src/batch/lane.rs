//! Works off one lane: takes a batch, sends it, and keeps one request's trouble from the others.

use std::collections::HashSet;
use std::sync::Arc;

use tokio_postgres::error::SqlState;

use super::{Batcher, Job, Reply, overloaded};
use crate::db::pool::{Connection, DbError};
use crate::store::batches::{Batch, Outcome};
use crate::store::{Error, PATIENCE};

/// Bounds how long a batch keeps its locks from confirms, workers and other processes.
const MAX_WEIGHT: usize = 512;

impl<B: Batch> Batcher<B> {
    pub(super) async fn work_off(self: Arc<Self>, lane: B) {
        loop {
            // The batch goes on growing while it waits for a connection.
            match self.store.pool().get(B::SHARE).await {
                Ok(mut connection) => self.decide(&lane, &mut connection, self.take(&lane)).await,
                Err(error) => fail(self.take(&lane), &error.into()),
            }
            let mut lanes = self.lanes();
            if lanes.queues.get(&lane).is_none_or(|queue| queue.is_empty()) {
                lanes.queues.remove(&lane);
                return;
            }
        }
    }

    /// The next requests in arrival order. A second one for the same reservation waits its turn.
    fn take(&self, lane: &B) -> Vec<Job<B>> {
        let mut taken = Vec::new();
        {
            let lanes = &mut *self.lanes();
            let Some(queue) = lanes.queues.get_mut(lane) else { return taken };
            let mut weight = 0;
            while weight < MAX_WEIGHT
                && let Some(job) = queue.pop_front()
            {
                weight += B::weight(&job.request);
                taken.push(job);
            }
            lanes.queued -= taken.len();
        }

        let too_old = std::time::Instant::now().checked_sub(PATIENCE * 2);
        fail(taken.extract_if(.., |job| job.reply.is_closed() || Some(job.arrived) < too_old).collect(), &overloaded());
        let mut ids = HashSet::with_capacity(taken.len());
        let is_twin: Vec<bool> = taken.iter().map(|job| !ids.insert(B::id(&job.request))).collect();
        let mut is_twin = is_twin.into_iter();
        let twins: Vec<Job<B>> = taken.extract_if(.., |_| is_twin.next() == Some(true)).collect();
        if !twins.is_empty() {
            let lanes = &mut *self.lanes();
            lanes.queued += twins.len();
            let queue = lanes.queues.entry(lane.clone()).or_default();
            twins.into_iter().rev().for_each(|twin| queue.push_front(twin));
        }
        taken
    }

    /// A batch that raises is sent again, and then split until the cause is by itself.
    async fn decide(&self, lane: &B, connection: &mut Connection, mut jobs: Vec<Job<B>>) {
        let shop = &lane.actor().shop;
        let mut pending: Vec<(Vec<Job<B>>, bool)> =
            jobs.extract_if(.., |job| job.alone).map(|job| (vec![job], true)).collect();
        pending.push((jobs, false));

        while let Some((mut jobs, failed_before)) = pending.pop() {
            if jobs.is_empty() {
                continue;
            }
            let requests: Vec<&B::Request> = jobs.iter().map(|job| &job.request).collect();
            let locking = self.contention.locking(shop, failed_before);
            let error = match lane.send(connection, &requests, &locking).await {
                Ok(decided) => {
                    let blocked = decided.outcomes.iter().any(|outcome| matches!(outcome, Err(Error::Contended)));
                    self.contention.note_stuck(shop, decided.stuck, blocked);
                    if decided.outcomes.iter().any(Result::is_ok) {
                        self.store.note_write(shop);
                    }
                    jobs.into_iter().zip(decided.outcomes).for_each(|(job, outcome)| answer(job, outcome));
                    continue;
                }
                Err(error) => error,
            };

            let timed_out = error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE);
            if timed_out && !failed_before {
                self.contention.note_timeout(shop);
            }
            if error.code().is_none() {
                jobs.extend(pending.drain(..).flat_map(|(jobs, _)| jobs));
                fail(jobs, &error.into());
            } else if !failed_before {
                pending.push((jobs, true));
            } else if jobs.len() > 1 {
                pending.push((jobs.split_off(jobs.len() / 2), true));
                pending.push((jobs, true));
            } else {
                jobs[0].alone = timed_out;
                fail(jobs, &if met_twin(&error) { Error::Contended } else { error.into() });
            }
        }
    }
}

/// Another transaction stored the same id or buyer first. The next try will see it.
fn met_twin(error: &DbError) -> bool {
    let DbError::Statement(error) = error else { return false };
    error.as_db_error().is_some_and(|error| {
        *error.code() == SqlState::UNIQUE_VIOLATION
            || error.constraint().is_some_and(|name| name.starts_with("within_limit"))
    })
}

fn answer<B: Batch>(job: Job<B>, outcome: Outcome) {
    let reply = match outcome {
        Err(Error::Contended) => Reply::Blocked { request: job.request, alone: job.alone },
        outcome => Reply::Done(outcome),
    };
    let _ = job.reply.send(reply);
}

fn fail<B: Batch>(jobs: Vec<Job<B>>, error: &Error) {
    jobs.into_iter().for_each(|job| answer(job, Err(error.clone())));
}
