//! Sends one batch, and keeps one request's trouble from the others.

use tokio_postgres::error::SqlState;

use super::{Batcher, Job};
use crate::db::pool::{Connection, DbError};
use crate::store::Error;
use crate::store::batches::{Batch, Outcome, Trip};

pub(super) struct Sent<B: Batch> {
    /// How many of the requests succeeded in a batch that writes.
    pub written: usize,
    pub held_up: Vec<Job<B>>,
}

impl<B: Batch> Batcher<B> {
    /// Answers the requests, except those that were blocked, which it hands back. A batch that raises
    /// is sent again, and then split until the cause is by itself.
    pub(super) async fn decide(&self, lane: &B, connection: &mut Connection, mut jobs: Vec<Job<B>>) -> Sent<B> {
        let (mut written, mut held_up) = (0, Vec::new());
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
            let traces =
                jobs.iter().filter_map(|job| Some((B::id(&job.request), job.trace.as_ref()?.as_str()))).collect();
            let error = match lane.send(Trip { connection, locking, traces }, &requests).await {
                Ok(decided) => {
                    let blocked = decided.outcomes.iter().any(|outcome| matches!(outcome, Err(Error::Contended)));
                    self.contention.note_stuck(shop, decided.stuck, blocked);
                    let succeeded = decided.outcomes.iter().filter(|outcome| outcome.is_ok()).count();
                    if B::WRITES && succeeded > 0 {
                        written += succeeded;
                        self.store.note_write(shop);
                    }
                    held_up.extend(
                        jobs.into_iter().zip(decided.outcomes).filter_map(|(job, outcome)| answer(job, outcome)),
                    );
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
                let error = if met_twin(&error) { Error::Contended } else { error.into() };
                held_up.extend(jobs.pop().and_then(|job| answer(job, Err(error))));
            }
        }
        Sent { written, held_up }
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

/// Hands a blocked job back instead.
fn answer<B: Batch>(job: Job<B>, outcome: Outcome) -> Option<Job<B>> {
    if matches!(outcome, Err(Error::Contended)) {
        return Some(job);
    }
    let _ = job.reply.send(outcome);
    None
}

pub(super) fn fail<B: Batch>(jobs: Vec<Job<B>>, error: &Error) {
    for job in jobs {
        let _ = job.reply.send(Err(error.clone()));
    }
}
