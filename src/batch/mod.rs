//! Gathers concurrent requests into one call. Requests that arrive while a batch is in the database
//! form the next one: there is no timer, so a lone caller waits for nobody.

mod contention;
mod lane;
mod send;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use tokio::sync::{Notify, oneshot};

use self::contention::Contention;
use crate::store::batches::{Batch, Outcome};
use crate::store::{Error, Store};

/// Requests that may wait in one lane, and in all lanes of one kind. Past these: `busy`.
const LANE_CAPACITY: usize = 10_000;
const TOTAL_CAPACITY: usize = 30_000;

struct Job<B: Batch> {
    request: B::Request,
    arrived: Instant,
    /// It made a whole batch wait, so from now on it goes by itself.
    alone: bool,
    reply: oneshot::Sender<Outcome>,
}

/// The queue of one `B`. It exists while a task is working it off.
struct Lane<B: Batch> {
    queue: VecDeque<Job<B>>,
    /// Wakes that task where it has only blocked requests, and sleeps until their next try.
    arrival: Arc<Notify>,
}

struct Lanes<B: Batch> {
    open: HashMap<B, Lane<B>>,
    queued: usize,
}

pub struct Batcher<B: Batch> {
    store: Store,
    lanes: Mutex<Lanes<B>>,
    contention: Contention,
}

impl<B: Batch> Batcher<B> {
    pub fn new(store: Store) -> Arc<Self> {
        Arc::new(Self {
            store,
            lanes: Mutex::new(Lanes { open: HashMap::new(), queued: 0 }),
            contention: Contention::default(),
        })
    }

    /// Answers after the commit.
    pub async fn submit(self: &Arc<Self>, key: B, request: B::Request) -> Outcome {
        let (reply, replied) = oneshot::channel();
        self.enqueue(key, Job { request, arrived: Instant::now(), alone: false, reply })?;
        replied.await.map_err(|_| Error::internal("a batch ended without an answer"))?
    }

    fn enqueue(self: &Arc<Self>, key: B, job: Job<B>) -> Result<(), Error> {
        let lanes = &mut *self.lanes();
        let lane = lanes.open.get_mut(&key);
        if lanes.queued >= TOTAL_CAPACITY || lane.as_ref().is_some_and(|lane| lane.queue.len() >= LANE_CAPACITY) {
            return Err(overloaded());
        }
        lanes.queued += 1;
        if let Some(lane) = lane {
            if lane.queue.is_empty() {
                lane.arrival.notify_one();
            }
            lane.queue.push_back(job);
        } else {
            let arrival = Arc::new(Notify::new());
            lanes.open.insert(key.clone(), Lane { queue: VecDeque::from([job]), arrival: arrival.clone() });
            // A task of its own, so that a caller who hangs up cannot abandon the others' batch.
            tokio::spawn(self.clone().work_off(key, arrival));
        }
        Ok(())
    }

    fn lanes(&self) -> MutexGuard<'_, Lanes<B>> {
        self.lanes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn overloaded() -> Error {
    Error::refusal("busy", "too many requests are waiting; try again")
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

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
        let batcher = Batcher::new(Store::new(Pool::new(&target, 1).unwrap()));
        let is_queued = |shop: usize| {
            let lane = Releases { actor: Arc::new(Actor::command_line(&shop.to_string())), reason: None };
            match batcher.submit(lane, "order".into()).now_or_never() {
                None => true,
                Some(Err(Error::Refused(refusal))) if refusal.code == "busy" => false,
                Some(_) => panic!("neither queued nor busy"),
            }
        };
        let room = [0, 1, 2, 3].map(|shop| (0..LANE_CAPACITY + 5).filter(|_| is_queued(shop)).count());
        assert_eq!(room, [LANE_CAPACITY, LANE_CAPACITY, LANE_CAPACITY, 0]);
    }
}
