//! Works off one lane: sends its batches, and gives blocked requests their further tries.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;
use tokio::task::{Id, JoinError, JoinSet};
use tokio::time::{sleep_until, timeout};

use super::Batcher;
use super::blocked::Blocked;
use super::forming::{Claims, Forming};
use super::job::{Job, fail};
use super::lanes::{LaneKey, SECOND_BATCH, Traffic};
use super::load::LANE_CAPACITY;
use crate::store::LOCK_TIMEOUT;
use crate::store::batches::Batch;

/// A call costs about as much as deciding dozens of requests, so a crowd's batches aim for this weight.
const WORTHWHILE: usize = 128;
const CROWD: usize = 4;
/// Once a batch has been out this long, a second one goes however small, so that it delays no other sale further.
const OVERDUE: Duration = Duration::from_millis(100);
/// A crowd's lane outlasts the gaps between its requests.
const LINGER: Duration = Duration::from_millis(100);

/// What a lane's task has taken on.
struct Progress<B: Batch> {
    /// The batches in the database. Each answers the requests that a lock held up.
    out: JoinSet<Vec<Job<B>>>,
    claims: Vec<(Id, Claims)>,
    blocked: Blocked<B>,
    /// Repeats of an id. They go first once a batch is back.
    deferred: VecDeque<Job<B>>,
    /// Nothing more can go until a batch is back.
    is_stalled: bool,
    last_sent: Instant,
    was_round: bool,
    was_crowd: bool,
}

impl<B: Batch> Progress<B> {
    fn note_return(&mut self, returned: Result<(Id, Vec<Job<B>>), JoinError>) {
        let (id, held_up) = returned.unwrap_or_else(|panicked| (panicked.id(), Vec::new()));
        self.claims.retain(|(task, _)| *task != id);
        self.blocked.add(held_up, self.was_round);
        self.is_stalled = false;
    }
}

impl<B: Batch> Batcher<B> {
    pub(super) async fn work_off(self: Arc<Self>, key: LaneKey<B>, arrival: Arc<Notify>) {
        let mut progress = Progress {
            out: JoinSet::new(),
            claims: Vec::new(),
            blocked: Blocked::new(),
            deferred: VecDeque::new(),
            is_stalled: false,
            last_sent: Instant::now(),
            was_round: false,
            was_crowd: false,
        };
        let overlaps = B::OVERLAPS && key.traffic != Traffic::Bulky;
        loop {
            while let Some(returned) = progress.out.try_join_next_with_id() {
                progress.note_return(returned);
            }
            let (_, waiting) = self.lanes().waiting(&key);
            if !progress.out.is_empty() {
                let has_room = overlaps && progress.out.len() == 1 && !progress.is_stalled;
                let overdue_at = progress.last_sent + OVERDUE;
                if has_room && (waiting >= SECOND_BATCH || (waiting > 0 && overdue_at <= Instant::now())) {
                    self.send_next(&key, &mut progress).await;
                    continue;
                }
                tokio::select! {
                    Some(returned) = progress.out.join_next_with_id() => progress.note_return(returned),
                    () = arrival.notified(), if has_room => {}
                    () = sleep_until(overdue_at.into()), if has_room && waiting > 0 => {}
                }
            } else if progress.blocked.any_due() || waiting > 0 || !progress.deferred.is_empty() {
                self.gather(&key, progress.was_crowd).await;
                self.send_next(&key, &mut progress).await;
            } else if let Some(next_round) = progress.blocked.next_round() {
                tokio::select! { () = sleep_until(next_round.into()) => {}, () = arrival.notified() => {} }
            } else if matches!(key.traffic, Traffic::Crowd(_)) && timeout(LINGER, arrival.notified()).await.is_ok() {
                continue;
            } else if self.lanes().close(&key) {
                return;
            }
        }
    }

    /// In a crowd, lets the requests that this process has already received join the batch. It only
    /// yields, and stops as soon as that brings no more.
    async fn gather(&self, key: &LaneKey<B>, was_crowd: bool) {
        let (mut requests, mut weight) = self.lanes().waiting(key);
        while (was_crowd || requests >= CROWD) && weight < WORTHWHILE {
            tokio::task::yield_now().await;
            let before = requests;
            (requests, weight) = self.lanes().waiting(key);
            if requests <= before {
                break;
            }
        }
    }

    async fn send_next(self: &Arc<Self>, key: &LaneKey<B>, progress: &mut Progress<B>) {
        // The batch goes on growing while it waits for a connection.
        let connection = self.store.pool().get(B::SHARE).await;
        progress.was_round = progress.blocked.any_due();
        let (jobs, claims) = self.take(key, progress);
        progress.was_crowd = jobs.len() >= CROWD;
        let Some(first) = jobs.first() else {
            progress.is_stalled = !progress.out.is_empty();
            return;
        };
        let mut connection = match connection {
            Ok(connection) => connection,
            Err(error) => return fail(jobs, &error.into()),
        };
        let (metrics, label) = (crate::metrics::shop(&key.batch.actor().shop), self.label());
        metrics.batch_sizes.get_or_create(&label).observe(jobs.len() as f64);
        metrics.batch_waits.get_or_create(&label).observe(first.arrived.elapsed().as_secs_f64());
        // The series is there at 0, so that its first rise shows in a rate.
        drop(metrics.shed.get_or_create(&label));
        let (batcher, batch) = (self.clone(), key.batch.clone());
        let task = progress.out.spawn(async move { batcher.decide(&batch, &mut connection, jobs).await });
        progress.claims.push((task.id(), claims));
        progress.last_sent = Instant::now();
    }

    /// The next requests: those that have had to wait, then the lane's, in arrival order.
    fn take(&self, key: &LaneKey<B>, progress: &mut Progress<B>) -> (Vec<Job<B>>, Claims) {
        let mut forming = Forming::beside(progress.claims.first().map(|(_, claims)| claims));
        let too_old = Instant::now().checked_sub(LOCK_TIMEOUT * 2);
        let mut shed = Vec::new();
        let mut offer = |job: Job<B>| {
            if Some(job.arrived) >= too_old {
                return forming.offer(job);
            }
            shed.push(job);
            None
        };
        let has_room = [&mut progress.blocked.due, &mut progress.deferred].into_iter().all(|earlier| {
            let left = std::iter::from_fn(|| earlier.pop_front()).find_map(&mut offer);
            left.map(|job| earlier.push_front(job)).is_none()
        });
        if has_room {
            self.lanes().drain(key, offer);
        }

        let Forming { jobs, claims, deferred, .. } = forming;
        progress.deferred.extend(deferred);
        shed.extend(progress.deferred.drain(LANE_CAPACITY.min(progress.deferred.len())..));
        shed.into_iter().for_each(|job| job.answer(Err(self.shed(&key.batch))));
        (jobs, claims)
    }
}
