//! Chooses a batch's requests. A repeated id takes no room in it, and no id or buyer is in two batches at once, since
//! the second would only wait for the first and then have to run again.

use std::collections::{HashMap, HashSet};

use super::MAX_WEIGHT;
use super::job::Job;
use crate::store::batches::Batch;

/// The ids and buyers of one batch.
#[derive(Default)]
pub(super) struct Claims {
    ids: HashMap<u64, usize>,
    buyers: HashSet<u64>,
}

pub(super) struct Forming<'a, B: Batch> {
    /// Those of the batch that is in the database, if any.
    out: Option<&'a Claims>,
    weight: usize,
    pub claims: Claims,
    pub jobs: Vec<Job<B>>,
    /// Repeats of an id, which must wait until its batch is back.
    pub deferred: Vec<Job<B>>,
}

impl<'a, B: Batch> Forming<'a, B> {
    pub fn beside(out: Option<&'a Claims>) -> Self {
        Self { out, weight: 0, claims: Claims::default(), jobs: Vec::new(), deferred: Vec::new() }
    }

    /// Gives the job back where the batch ends before it.
    pub fn offer(&mut self, job: Job<B>) -> Option<Job<B>> {
        if job.is_abandoned() {
            return None;
        }
        match self.claims.ids.get(&job.id).map(|first| &mut self.jobs[*first]) {
            Some(first) if B::is_repeat(&first.request, &job.request) => first.absorb(job),
            Some(_) => self.deferred.push(job),
            None if self.out.is_some_and(|out| out.ids.contains_key(&job.id)) => self.deferred.push(job),
            None if self.weight >= MAX_WEIGHT => return Some(job),
            None if self.out.zip(job.buyer).is_some_and(|(out, buyer)| out.buyers.contains(&buyer)) => {
                return Some(job);
            }
            None => {
                self.weight += job.weight;
                self.claims.ids.insert(job.id, self.jobs.len());
                self.claims.buyers.extend(job.buyer);
                self.jobs.push(job);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::hash::RandomState;

    use super::*;
    use crate::store::batches::{Cart, CartLine, Reserve, Reserves};

    #[test]
    fn repeats_take_no_room_and_a_batch_ends_at_a_buyer_who_is_out() {
        let (hasher, mut callers) = (RandomState::new(), Vec::new());
        let mut job = |id: &str, buyer: &str| {
            let lines = vec![CartLine { sku: "A".into(), other_sale: None, location: None, quantity: 1 }];
            let cart = Cart { sale: Some("drop".into()), lines, hold_seconds: None, waitlist: false, has_code: false };
            let request = Reserve {
                id: id.into(),
                buyer: buyer.into(),
                cart,
                metadata: None,
                identities: Vec::new(),
                code: None,
            };
            let (job, caller) = Job::<Reserves>::new(request, &hasher);
            callers.push(caller);
            job
        };
        let mut first = Forming::beside(None);
        for n in 0..4 * MAX_WEIGHT {
            assert!(first.offer(job("same", if n % 2 == 0 { "ann" } else { "bob" })).is_none());
        }
        assert!(first.offer(job("other", "ann")).is_none());
        assert_eq!((first.jobs.len(), first.deferred.len()), (2, 2 * MAX_WEIGHT));

        let mut second = Forming::beside(Some(&first.claims));
        assert!(second.offer(job("same", "ann")).is_none());
        assert!(second.offer(job("new", "ann")).is_some());
        let taken = (0..2 * MAX_WEIGHT).filter(|n| second.offer(job(&n.to_string(), "cy")).is_none()).count();
        assert_eq!((taken, second.deferred.len()), (MAX_WEIGHT, 1));
    }
}
