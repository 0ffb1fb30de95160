//! A lane's requests that a lock has held up. They hold no connection and no place in the queue while
//! they wait, and are tried again together, in order, ahead of the rest.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::MAX_WEIGHT;
use super::job::{Job, fail};
use super::load::LANE_CAPACITY;
use crate::store::batches::Batch;
use crate::store::{Error, LOCK_TIMEOUT};

const LONGEST_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Blocked<B: Batch> {
    resting: Vec<Job<B>>,
    retry_at: Instant,
    /// What is left of the round of tries that is under way.
    pub due: VecDeque<Job<B>>,
}

impl<B: Batch> Blocked<B> {
    pub fn new() -> Self {
        Self { resting: Vec::new(), retry_at: Instant::now(), due: VecDeque::new() }
    }

    pub fn next_round(&self) -> Option<Instant> {
        (!self.resting.is_empty()).then_some(self.retry_at)
    }

    /// Whether a round is under way, or begins now.
    pub fn any_due(&mut self) -> bool {
        if self.due.is_empty() && self.next_round().is_some_and(|at| at <= Instant::now()) {
            self.resting.sort_by_key(|job| job.arrived);
            self.due = std::mem::take(&mut self.resting).into();
        }
        !self.due.is_empty()
    }

    /// Takes what a batch could not decide. `was_round` where that batch had some that were due.
    pub fn add(&mut self, mut held_up: Vec<Job<B>>, was_round: bool) {
        fail(held_up.extract_if(.., |job| job.arrived.elapsed() >= LOCK_TIMEOUT), &Error::Contended);
        let room = LANE_CAPACITY.saturating_sub(self.resting.len() + self.due.len());
        fail(held_up.split_off(room.min(held_up.len())), &Error::Contended);
        let Some(newest) = held_up.iter().map(|job| job.arrived).max() else { return };

        let now = Instant::now();
        let soonest = now + (newest.elapsed() / 2).min(LONGEST_PAUSE);
        if self.resting.is_empty() {
            self.retry_at = soonest;
        } else if self.resting.len() < MAX_WEIGHT {
            self.retry_at = self.retry_at.min(soonest + LONGEST_PAUSE / 4);
        } else if was_round {
            // Rounds of several batches, back to back, would leave no time for the lane's other items.
            self.retry_at = now + LONGEST_PAUSE;
        }
        self.resting.append(&mut held_up);
    }
}
