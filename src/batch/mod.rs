//! Gathers concurrent requests into one call. Requests that arrive while a batch is in the database
//! form the next one: there is no timer, so a lone caller waits for nobody.

mod contention;
mod lane;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use self::contention::Contention;
use crate::store::batches::{Batch, Outcome};
use crate::store::{Error, PATIENCE, Store};

/// Requests that may wait in one lane, and in all lanes of one kind. Past these: `busy`.
const LANE_CAPACITY: usize = 10_000;
const TOTAL_CAPACITY: usize = 30_000;

struct Job<B: Batch> {
    request: B::Request,
    arrived: Instant,
    /// It made a whole batch wait, so from now on it goes by itself.
    alone: bool,
    reply: oneshot::Sender<Reply<B>>,
}

enum Reply<B: Batch> {
    Done(Outcome),
    Blocked { request: B::Request, alone: bool },
}

/// A lane is the queue of one `B`. It exists while a task is working it off.
struct Lanes<B: Batch> {
    queues: HashMap<B, VecDeque<Job<B>>>,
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
            lanes: Mutex::new(Lanes { queues: HashMap::new(), queued: 0 }),
            contention: Contention::default(),
        })
    }

    /// Answers after the commit. A request that meets a lock waits here, holding no connection,
    /// and joins a later batch.
    pub async fn submit(self: &Arc<Self>, lane: B, mut request: B::Request) -> Outcome {
        let arrived = Instant::now();
        let mut alone = false;
        let mut pause = Duration::ZERO;
        loop {
            let (reply, replied) = oneshot::channel();
            self.enqueue(&lane, Job { request, arrived, alone, reply })?;
            match replied.await.map_err(|_| Error::internal("a batch ended without an answer"))? {
                Reply::Done(outcome) => return outcome,
                Reply::Blocked { .. } if arrived.elapsed() + pause >= PATIENCE => return Err(Error::Contended),
                Reply::Blocked { request: blocked, alone: now_alone } => (request, alone) = (blocked, now_alone),
            }
            if !pause.is_zero() {
                tokio::time::sleep(pause).await;
            }
            pause = (pause * 2).clamp(Duration::from_millis(2), Duration::from_millis(100));
        }
    }

    fn enqueue(self: &Arc<Self>, lane: &B, job: Job<B>) -> Result<(), Error> {
        let lanes = &mut *self.lanes();
        let queue = lanes.queues.get_mut(lane);
        if lanes.queued >= TOTAL_CAPACITY || queue.as_ref().is_some_and(|queue| queue.len() >= LANE_CAPACITY) {
            return Err(overloaded());
        }
        lanes.queued += 1;
        if let Some(queue) = queue {
            queue.push_back(job);
        } else {
            lanes.queues.insert(lane.clone(), VecDeque::from([job]));
            // A task of its own, so that a caller who hangs up cannot abandon the others' batch.
            tokio::spawn(self.clone().work_off(lane.clone()));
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
