//! Gathers concurrent requests into one call. Requests that arrive while a batch is in the database
//! form the next one: there is no timer, so a lone caller waits for nobody.

mod admission;
mod blocked;
mod contention;
mod lane;
mod send;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{Notify, oneshot};

use self::admission::Load;
use self::contention::Contention;
use crate::metrics;
use crate::store::batches::{Batch, Outcome};
use crate::store::{Error, Store};
use crate::trace::{self, TraceParent};

/// Bounds how long a batch keeps its locks from confirms, workers and other processes.
const MAX_WEIGHT: usize = 512;

/// One for all, so that refusing a crowd builds and renders nothing.
static SHED: LazyLock<Error> = LazyLock::new(|| Error::refusal("busy", "too many requests are waiting; try again"));

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Reserve,
    Confirm,
    Release,
    Lookup,
    Proof,
}

struct Job<B: Batch> {
    request: B::Request,
    trace: Option<TraceParent>,
    arrived: Instant,
    /// It made a whole batch wait, so from now on it goes by itself.
    alone: bool,
    reply: oneshot::Sender<Outcome>,
}

/// The queue of one `B`. It exists while a task is working it off.
struct Lane<B: Batch> {
    queue: VecDeque<Job<B>>,
    load: Load,
    /// Wakes that task where it has only blocked requests, and sleeps until their next try.
    arrival: Arc<Notify>,
}

struct Lanes<B: Batch> {
    open: HashMap<B, Lane<B>>,
    queued: usize,
}

pub struct Batcher<B: Batch> {
    store: Store,
    kind: Kind,
    lanes: Mutex<Lanes<B>>,
    contention: Contention,
}

impl<B: Batch> Batcher<B> {
    pub fn new(store: Store, kind: Kind) -> Arc<Self> {
        Arc::new(Self {
            store,
            kind,
            lanes: Mutex::new(Lanes { open: HashMap::new(), queued: 0 }),
            contention: Contention::default(),
        })
    }

    /// Answers after the commit.
    pub async fn submit(self: &Arc<Self>, key: B, request: B::Request) -> Outcome {
        let (reply, replied) = oneshot::channel();
        self.enqueue(key, Job { request, trace: trace::current(), arrived: Instant::now(), alone: false, reply })?;
        replied.await.map_err(|_| Error::internal("a batch ended without an answer"))?
    }

    fn enqueue(self: &Arc<Self>, key: B, job: Job<B>) -> Result<(), Error> {
        let lanes = &mut *self.lanes();
        let mut lane = lanes.open.get_mut(&key);
        let admitted = match &mut lane {
            Some(Lane { queue, load, .. }) => {
                let longest_wait = queue.front().map_or(Duration::ZERO, |first| job.arrived - first.arrived);
                load.admits(self.kind, longest_wait, lanes.queued)
            }
            None => Load::default().admits(self.kind, Duration::ZERO, lanes.queued),
        };
        if !admitted {
            return Err(self.shed(&key));
        }
        lanes.queued += 1;
        let weight = B::weight(&job.request);
        if let Some(lane) = lane {
            if lane.queue.is_empty() {
                lane.arrival.notify_one();
            }
            lane.load.add(weight);
            lane.queue.push_back(job);
        } else {
            let (arrival, mut load) = (Arc::new(Notify::new()), Load::default());
            load.add(weight);
            lanes.open.insert(key.clone(), Lane { queue: VecDeque::from([job]), load, arrival: arrival.clone() });
            // A task of its own, so that a caller who hangs up cannot abandon the others' batch.
            tokio::spawn(self.clone().work_off(key, arrival));
        }
        Ok(())
    }

    fn shed(&self, key: &B) -> Error {
        self.metrics(key).shed.increment();
        SHED.clone()
    }

    fn metrics(&self, key: &B) -> &'static metrics::Batches {
        metrics::shop(&key.actor().shop).batches.get(match self.kind {
            Kind::Reserve => "reserve",
            Kind::Confirm => "confirm",
            Kind::Release => "release",
            Kind::Lookup => "lookup",
            Kind::Proof => "proof",
        })
    }

    fn lanes(&self) -> MutexGuard<'_, Lanes<B>> {
        self.lanes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::admission::{LANE_CAPACITY, SHORT};
    use super::*;
    use crate::db::pool::Pool;
    use crate::db::target::Target;
    use crate::store::Actor;
    use crate::store::batches::Releases;

    /// The test never yields, so no lane is worked off and no connection is opened.
    #[tokio::test]
    async fn a_full_queue_is_busy_at_once_and_other_lanes_have_their_own_room() {
        let folder = tempfile::tempdir().unwrap();
        let target = Target::parse(&format!("host={} user=nobody", folder.path().display())).unwrap();
        let batcher = Batcher::new(Store::new(Pool::new(&target, 1).unwrap()), Kind::Release);
        let is_queued = |shop: usize| {
            let lane = Releases { actor: Arc::new(Actor::command_line(&shop.to_string())), reason: None };
            match batcher.submit(lane, "order".into()).now_or_never() {
                None => true,
                Some(Err(Error::Refused(refusal))) if refusal.code == "busy" => false,
                Some(_) => panic!("neither queued nor busy"),
            }
        };
        let room = [0, 1, 2, 3].map(|shop| (0..LANE_CAPACITY + 5).filter(|_| is_queued(shop)).count());
        assert_eq!(room, [LANE_CAPACITY, LANE_CAPACITY, LANE_CAPACITY, SHORT]);
    }
}
