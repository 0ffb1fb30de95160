//! Sends one batch, and keeps one request's trouble from the others.

use tokio_postgres::error::SqlState;

use super::Batcher;
use super::job::{Job, fail};
use crate::db::pool::Connection;
use crate::store::Error;
use crate::store::batches::{Batch, Decided, Trip, is_lost_race};

/// How often a batch may lose a race before it is split.
const MAX_RACES: u8 = 3;

#[derive(Clone, Copy, Default)]
struct Tries {
    has_failed: bool,
    races_lost: u8,
}

impl<B: Batch> Batcher<B> {
    /// Answers the requests, except those that a lock held up, which it hands back. A batch that raises is sent
    /// again, and then split until the cause is by itself.
    pub(super) async fn decide(&self, batch: &B, connection: &mut Connection, mut jobs: Vec<Job<B>>) -> Vec<Job<B>> {
        let shop = &batch.actor().shop;
        let failed = Tries { has_failed: true, races_lost: MAX_RACES };
        let mut pending: Vec<(Vec<Job<B>>, Tries)> =
            jobs.extract_if(.., |job| job.alone).map(|job| (vec![job], failed)).collect();
        pending.push((jobs, Tries::default()));
        let mut held_up = Vec::new();

        while let Some((mut jobs, tries)) = pending.pop() {
            if jobs.is_empty() {
                continue;
            }
            let requests: Vec<&B::Request> = jobs.iter().map(|job| &job.request).collect();
            let locking = self.contention.locking(shop, tries.has_failed);
            let traces =
                jobs.iter().filter_map(|job| Some((B::id(&job.request), job.trace.as_ref()?.as_str()))).collect();
            let error = match batch.send(Trip { connection, shop, locking, traces }, &requests).await {
                Ok(decided) => {
                    self.hand_out(shop, jobs, decided, &mut held_up);
                    continue;
                }
                Err(error) => error,
            };

            let timed_out = error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE);
            let lost_race = match error.of_server() {
                Some(refused) => is_lost_race(connection, refused).await,
                None => {
                    fail(pending.drain(..).flat_map(|(jobs, _)| jobs).chain(jobs), &error.into());
                    break;
                }
            };
            if timed_out && !tries.has_failed {
                self.contention.note_timeout(shop);
            }
            match lost_race {
                Err(outage) => fail(pending.drain(..).flat_map(|(jobs, _)| jobs).chain(jobs), &outage),
                Ok(true) if tries.races_lost < MAX_RACES => {
                    self.contention.note_lost_race(shop);
                    pending.push((jobs, Tries { races_lost: tries.races_lost + 1, ..tries }));
                }
                Ok(_) if !tries.has_failed => pending.push((jobs, failed)),
                Ok(_) if jobs.len() > 1 => {
                    pending.push((jobs.split_off(jobs.len() / 2), failed));
                    pending.push((jobs, failed));
                }
                Ok(lost_race) => match error.into() {
                    error if !lost_race && !matches!(error, Error::Contended) => fail(jobs, &error),
                    _ => {
                        jobs[0].alone = timed_out;
                        held_up.append(&mut jobs);
                    }
                },
            }
        }
        held_up
    }

    fn hand_out(&self, shop: &str, jobs: Vec<Job<B>>, decided: Decided, held_up: &mut Vec<Job<B>>) {
        let is_contended = decided.outcomes.iter().any(|outcome| matches!(outcome, Err(Error::Contended)));
        self.contention.note_stuck(shop, decided.stuck, is_contended);
        if B::WRITES && decided.outcomes.iter().any(Result::is_ok) {
            self.store.note_write(shop);
        }
        for (job, outcome) in jobs.into_iter().zip(decided.outcomes) {
            match outcome {
                Err(Error::Contended) => held_up.push(job),
                outcome => job.answer(outcome),
            }
        }
    }
}
