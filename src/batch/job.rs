//! One request on its way through a batch.

use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

use tokio::sync::oneshot;

use crate::store::batches::{Batch, Outcome};
use crate::store::{Answer, Error};
use crate::trace::{self, TraceParent};

pub(super) struct Job<B: Batch> {
    pub request: B::Request,
    pub weight: usize,
    /// Hashes of the request's id, its sale and its buyer in that sale. A collision only makes one request wait.
    pub id: u64,
    pub sale: Option<u64>,
    pub buyer: Option<u64>,
    pub trace: Option<TraceParent>,
    pub arrived: Instant,
    /// It made a whole batch wait, so from now on it goes by itself.
    pub alone: bool,
    reply: oneshot::Sender<Outcome>,
    /// Callers who sent the same request, and get the answer that a replay would.
    repeats: Vec<oneshot::Sender<Outcome>>,
}

impl<B: Batch> Job<B> {
    pub fn new(request: B::Request, hasher: &RandomState) -> (Self, oneshot::Receiver<Outcome>) {
        let (reply, replied) = oneshot::channel();
        let purchase = B::sale_and_buyer(&request);
        let job = Self {
            weight: B::weight(&request),
            id: hasher.hash_one(B::id(&request)),
            sale: purchase.map(|(sale, _)| hasher.hash_one(sale)),
            buyer: purchase.filter(|(sale, _)| sale.is_some()).map(|purchase| hasher.hash_one(purchase)),
            trace: trace::current(),
            arrived: Instant::now(),
            alone: false,
            request,
            reply,
            repeats: Vec::new(),
        };
        (job, replied)
    }

    pub fn is_abandoned(&self) -> bool {
        self.reply.is_closed() && self.repeats.iter().all(oneshot::Sender::is_closed)
    }

    pub fn absorb(&mut self, repeat: Self) {
        self.repeats.push(repeat.reply);
        self.repeats.extend(repeat.repeats);
    }

    pub fn answer(self, outcome: Outcome) {
        for repeat in self.repeats {
            let _ = repeat.send(outcome.clone().map(|answer| Answer { replayed: true, ..answer }));
        }
        let _ = self.reply.send(outcome);
    }
}

pub(super) fn fail<B: Batch>(jobs: impl IntoIterator<Item = Job<B>>, error: &Error) {
    jobs.into_iter().for_each(|job| job.answer(Err(error.clone())));
}
