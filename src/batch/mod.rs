//! Gathers concurrent requests into one call. Requests that arrive while a batch is in the database
//! form the next one: there is no timer, so a lone caller waits for nobody.

mod blocked;
mod contention;
mod forming;
mod job;
mod lane;
mod lanes;
mod load;
mod send;

use std::hash::RandomState;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use self::contention::Contention;
use self::job::Job;
use self::lanes::{Joined, Lanes};
use crate::metrics;
use crate::store::batches::{Batch, Outcome};
use crate::store::{Error, Store};

/// Bounds a batch's memory, and how long it keeps its locks from confirms, workers and other processes.
const MAX_WEIGHT: usize = 512;

/// One for all, so that refusing a crowd builds and renders nothing.
static SHED: LazyLock<Error> = LazyLock::new(|| Error::refusal("busy", "too many requests are waiting; try again"));

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Reserve,
    Confirm,
    Release,
    Settle,
    Lookup,
    Proof,
}

pub struct Batcher<B: Batch> {
    store: Store,
    kind: Kind,
    lanes: Mutex<Lanes<B>>,
    contention: Contention,
    hasher: RandomState,
}

impl<B: Batch> Batcher<B> {
    pub fn new(store: Store, kind: Kind) -> Arc<Self> {
        let (lanes, contention, hasher) = (Mutex::new(Lanes::new(kind)), Contention::default(), RandomState::new());
        Arc::new(Self { store, kind, lanes, contention, hasher })
    }

    /// Answers after the commit.
    pub async fn submit(self: &Arc<Self>, batch: B, request: B::Request) -> Outcome {
        let (job, replied) = Job::new(request, &self.hasher);
        let joined = self.lanes().join(batch, job);
        match joined {
            Joined::OpenLane => {}
            // A task of its own, so that a caller who hangs up cannot abandon the others' batch.
            Joined::NewLane(key, arrival) => drop(tokio::spawn(self.clone().work_off(key, arrival))),
            Joined::Shed(batch) => return Err(self.shed(&batch)),
        }
        replied.await.map_err(|_| Error::internal("a batch ended without an answer"))?
    }

    fn shed(&self, batch: &B) -> Error {
        metrics::shop(&batch.actor().shop).shed.get_or_create(&self.label()).inc();
        SHED.clone()
    }

    fn label(&self) -> metrics::Label {
        let kind = match self.kind {
            Kind::Reserve => "reserve",
            Kind::Confirm => "confirm",
            Kind::Release => "release",
            Kind::Settle => "settle",
            Kind::Lookup => "lookup",
            Kind::Proof => "proof",
        };
        [("kind", kind)]
    }

    fn lanes(&self) -> MutexGuard<'_, Lanes<B>> {
        self.lanes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::load::{LANE_CAPACITY, SHORT};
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
            let lane =
                Releases { actor: Arc::new(Actor::command_line(&shop.to_string())), reason: None, remember: false };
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
