//! Which lane a request waits in. Quiet sales share one, so that their requests share batches. A sale with a crowd
//! gets its own, and so do bulky requests, so that neither delays or sheds anyone else.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;

use super::Kind;
use super::job::Job;
use super::load::Load;
use crate::store::batches::Batch;

/// A sale is crowded once this many of its requests wait in the shared lane.
const CROWD: usize = 256;
/// A request of more weight than this is bulky.
const BULKY: usize = 32;
/// While a batch is out, a second one goes only once this much waits.
pub(super) const SECOND_BATCH: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Traffic {
    Shared,
    Crowd(u64),
    Bulky,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct LaneKey<B> {
    pub batch: B,
    pub traffic: Traffic,
}

/// It exists while a task is working it off.
struct Lane<B: Batch> {
    queue: VecDeque<Job<B>>,
    load: Load,
    waiting_by_sale: HashMap<u64, usize>,
    /// Wakes that task where there is enough for a batch.
    arrival: Arc<Notify>,
}

pub(super) enum Joined<B> {
    OpenLane,
    NewLane(LaneKey<B>, Arc<Notify>),
    Shed(B),
}

pub(super) struct Lanes<B: Batch> {
    kind: Kind,
    open: HashMap<LaneKey<B>, Lane<B>>,
    /// Spares a look-up while no sale has a lane of its own.
    crowds: usize,
    queued: usize,
}

impl<B: Batch> Lanes<B> {
    pub fn new(kind: Kind) -> Self {
        Self { kind, open: HashMap::new(), crowds: 0, queued: 0 }
    }

    pub fn join(&mut self, batch: B, job: Job<B>) -> Joined<B> {
        let mut key = LaneKey { batch, traffic: if job.weight > BULKY { Traffic::Bulky } else { Traffic::Shared } };
        if let (Traffic::Shared, Some(sale)) = (key.traffic, job.sale) {
            key.traffic = Traffic::Crowd(sale);
            if self.crowds == 0 || !self.open.contains_key(&key) {
                key.traffic = Traffic::Shared;
            }
        }
        let mut lane = self.open.get_mut(&key);
        let mut new = None;
        if let (Some(shared), Traffic::Shared, Some(sale)) = (&mut lane, key.traffic, job.sale)
            && shared.waiting_by_sale.get(&sale).is_some_and(|waiting| *waiting >= CROWD)
        {
            (key.traffic, new) = (Traffic::Crowd(sale), Some(shared.split_off(sale)));
            lane = None;
        }

        let Some(lane) = lane else {
            if new.is_none() && !Load::default().has_room(self.kind, Duration::ZERO, self.queued) {
                return Joined::Shed(key.batch);
            }
            let mut lane = new.unwrap_or_else(Lane::new);
            lane.push(job);
            let arrival = lane.arrival.clone();
            self.queued += 1;
            self.crowds += usize::from(matches!(key.traffic, Traffic::Crowd(_)));
            self.open.insert(key.clone(), lane);
            return Joined::NewLane(key, arrival);
        };
        let before = lane.load.weight();
        let longest_wait = lane.queue.front().map_or(Duration::ZERO, |first| job.arrived - first.arrived);
        if !lane.load.has_room(self.kind, longest_wait, self.queued) {
            return Joined::Shed(key.batch);
        }
        lane.push(job);
        if before == 0 || (before < SECOND_BATCH && lane.load.weight() >= SECOND_BATCH) {
            lane.arrival.notify_one();
        }
        self.queued += 1;
        Joined::OpenLane
    }

    /// How many requests wait, and their weight.
    pub fn waiting(&self, key: &LaneKey<B>) -> (usize, usize) {
        self.open.get(key).map_or((0, 0), |lane| (lane.queue.len(), lane.load.weight()))
    }

    /// Hands over a lane's requests in order, until `take` gives one back or has had them all.
    pub fn drain(&mut self, key: &LaneKey<B>, mut take: impl FnMut(Job<B>) -> Option<Job<B>>) {
        let Some(lane) = self.open.get_mut(key) else { return };
        while let Some(job) = lane.queue.pop_front() {
            let (weight, sale) = (job.weight, job.sale);
            if let Some(job) = take(job) {
                return lane.queue.push_front(job);
            }
            self.queued -= 1;
            lane.load.remove(weight);
            if let Some(sale) = sale
                && let Some(waiting) = lane.waiting_by_sale.get_mut(&sale)
            {
                *waiting -= 1;
                if *waiting == 0 {
                    lane.waiting_by_sale.remove(&sale);
                }
            }
        }
    }

    /// False where a request has just arrived.
    pub fn close(&mut self, key: &LaneKey<B>) -> bool {
        let is_empty = self.waiting(key).0 == 0;
        if is_empty && self.open.remove(key).is_some() {
            self.crowds -= usize::from(matches!(key.traffic, Traffic::Crowd(_)));
        }
        is_empty
    }
}

impl<B: Batch> Lane<B> {
    fn new() -> Self {
        Self { queue: VecDeque::new(), load: Load::default(), waiting_by_sale: HashMap::new(), arrival: Arc::default() }
    }

    /// Takes a sale's requests along to a lane of their own, so that later ones do not pass them.
    fn split_off(&mut self, sale: u64) -> Self {
        let mut own = Self::new();
        self.waiting_by_sale.remove(&sale);
        for job in std::mem::take(&mut self.queue) {
            if job.sale == Some(sale) {
                self.load.remove(job.weight);
                own.push(job);
            } else {
                self.queue.push_back(job);
            }
        }
        own
    }

    fn push(&mut self, job: Job<B>) {
        self.load.add(job.weight);
        if let Some(sale) = job.sale {
            *self.waiting_by_sale.entry(sale).or_default() += 1;
        }
        self.queue.push_back(job);
    }
}

#[cfg(test)]
mod tests {
    use std::hash::RandomState;

    use super::*;
    use crate::store::Actor;
    use crate::store::batches::{Cart, CartLine, Reserve, Reserves};

    #[test]
    fn quiet_sales_share_a_lane_and_a_crowd_or_a_bulky_cart_leaves_it() {
        let (mut lanes, hasher) = (Lanes::new(Kind::Reserve), RandomState::new());
        let batch = Reserves(Arc::new(Actor::command_line("default")));
        let mut join = |sale: &str, lines: usize| {
            let lines = (0..lines)
                .map(|n| CartLine { sku: n.to_string(), other_sale: None, location: None, quantity: 1 })
                .collect();
            let cart = Cart { sale: Some(sale.into()), lines, hold_seconds: None, waitlist: false, has_code: false };
            let request =
                Reserve { id: "o".into(), buyer: "u".into(), cart, metadata: None, identities: Vec::new(), code: None };
            matches!(lanes.join(batch.clone(), Job::new(request, &hasher).0), Joined::NewLane(..))
        };
        assert_eq!((0..CROWD).filter(|n| join(&n.to_string(), 1)).count(), 1);
        assert_eq!((0..2 * CROWD).filter(|_| join("drop", 1)).count(), 1);
        assert_eq!([join("quiet", BULKY), join("quiet", BULKY + 1), join("other", 1000)], [false, true, false]);

        let mut sizes: Vec<usize> = lanes.open.values().map(|lane| lane.queue.len()).collect();
        sizes.sort_unstable();
        assert_eq!(sizes, [2, CROWD + 1, 2 * CROWD]);
    }
}
