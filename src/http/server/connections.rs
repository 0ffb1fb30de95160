//! The open connections: ends those that are overdue, and at the limit makes room for new ones.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::{AbortHandle, Id, JoinSet};

use super::activity::{Activity, Moment, Wait};
use crate::metrics::PROCESS;

/// A connection keeps its place for this long, so that a crowd does not push out its own members
/// before they have been heard.
const GRACE: Duration = Duration::from_millis(500);
/// Finding the idlest takes a look at every connection, so a crowd of newcomers shares one search.
const SEARCH_LIFE: Duration = Duration::from_millis(100);
/// Connections that are on their way out, and still have a file each.
const MAX_LEAVING: usize = 128;

struct Connection {
    activity: Arc<Activity>,
    task: AbortHandle,
}

pub struct Connections {
    limit: usize,
    tasks: JoinSet<()>,
    open: HashMap<Id, Connection>,
    /// Those that may give way, the idlest last, as of `searched`.
    idlest: Vec<(Moment, Id)>,
    searched: Moment,
}

impl Connections {
    pub fn new(limit: usize) -> Self {
        PROCESS.connection_limit.set(limit as i64);
        Self { limit, tasks: JoinSet::new(), open: HashMap::new(), idlest: Vec::new(), searched: Moment::now() }
    }

    pub fn len(&self) -> usize {
        self.tasks.len()
    }

    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    /// Otherwise newcomers wait in the kernel's backlog.
    pub fn can_answer_another(&self) -> bool {
        self.tasks.len() < self.limit + MAX_LEAVING
    }

    pub fn open<F: Future<Output = ()> + Send + 'static>(&mut self, serve: impl FnOnce(Arc<Activity>) -> F) {
        let activity = Arc::new(Activity::of_new_connection());
        PROCESS.connections.set(self.open.len() as i64 + 1);
        let task = self.tasks.spawn(serve(activity.clone()));
        self.open.insert(task.id(), Connection { activity, task });
    }

    pub fn refuse(&mut self, refusal: impl Future<Output = ()> + Send + 'static) {
        PROCESS.connections_dropped.get_or_create(&[("reason", "turned_away")]).inc();
        self.tasks.spawn(refusal);
    }

    pub async fn next_departure(&mut self) {
        if let Some(ended) = self.tasks.join_next_with_id().await {
            self.remove(ended.map_or_else(|error| error.id(), |(id, ())| id));
        }
    }

    /// False where the limit is reached and every connection is in use.
    pub fn make_room(&mut self) -> bool {
        if self.open.len() < self.limit {
            return true;
        }
        let now = Moment::now();
        if now.since(self.searched) >= SEARCH_LIFE {
            let waiting = self.waiting().filter(|&(_, _, since)| now.since(since) >= GRACE);
            self.idlest = waiting.map(|(id, _, since)| (since, id)).collect();
            self.idlest.sort_unstable_by_key(|&(since, _)| Reverse(since));
            self.searched = now;
        }
        while let Some((since, id)) = self.idlest.pop() {
            let waiting = self.open.get(&id).and_then(|connection| connection.activity.waiting());
            if waiting.is_some_and(|(_, still_since)| still_since == since) {
                self.end(id, "displaced");
                return true;
            }
        }
        false
    }

    pub fn drop_overdue(&mut self, timeout_of: impl Fn(Wait) -> Option<Duration>) {
        let now = Moment::now();
        let overdue =
            self.waiting().filter(|&(_, wait, since)| timeout_of(wait).is_some_and(|p| now.since(since) >= p));
        for (id, wait, _) in overdue.collect::<Vec<_>>() {
            let reason = match wait {
                Wait::Idle => "idle",
                Wait::Head | Wait::Body => "slow_request",
                Wait::Send => "unread_answer",
            };
            self.end(id, reason);
        }
    }

    fn waiting(&self) -> impl Iterator<Item = (Id, Wait, Moment)> {
        self.open
            .iter()
            .filter_map(|(&id, connection)| connection.activity.waiting().map(|(wait, since)| (id, wait, since)))
    }

    fn end(&mut self, id: Id, reason: &'static str) {
        if let Some(connection) = self.remove(id) {
            PROCESS.connections_dropped.get_or_create(&[("reason", reason)]).inc();
            connection.task.abort();
        }
    }

    fn remove(&mut self, id: Id) -> Option<Connection> {
        let connection = self.open.remove(&id);
        PROCESS.connections.set(self.open.len() as i64);
        connection
    }
}
