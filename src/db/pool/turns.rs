//! The order in which callers get the connections that come back.

use std::time::Duration;

use tokio::sync::{Mutex as Queue, MutexGuard, Notify};
use tokio::time::timeout;

/// A connection that is discarded is never returned.
const LOOK_EVERY: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Turns {
    /// Whoever has this gets the next connection.
    next: Queue<()>,
    /// Those who are not urgent pass this first, so an urgent caller waits for one of them at most.
    not_urgent: Queue<()>,
    returned: Notify,
}

pub struct Turn<'a> {
    _next: MutexGuard<'a, ()>,
    _place: Option<MutexGuard<'a, ()>>,
    returned: &'a Notify,
}

impl Turns {
    pub async fn take(&self, is_urgent: bool) -> Turn<'_> {
        let place = if is_urgent { None } else { Some(self.not_urgent.lock().await) };
        Turn { _next: self.next.lock().await, _place: place, returned: &self.returned }
    }

    pub fn note_returned(&self) {
        self.returned.notify_one();
    }
}

impl Turn<'_> {
    /// Ends when it is worth looking at the pool again.
    pub async fn pause(&self) {
        let _ = timeout(LOOK_EVERY, self.returned.notified()).await;
    }
}
