//! Counts a request. Its shop and its outcome come to light deep in its handler, which notes them
//! in the task: a layer or a response extension would cost every request allocations.

use std::cell::Cell;
use std::time::Duration;

use futures_util::FutureExt;

use super::{Number, PROCESS, Route};

tokio::task_local! {
    static NOTES: Cell<Notes>;
}

#[derive(Clone, Copy, Default)]
pub struct Notes {
    route: Option<&'static Route>,
    refusal: Option<&'static Number>,
}

/// Runs a handler, within which `note_caller` and `note_refusal` have effect.
pub fn observe<F: Future>(handler: F) -> impl Future<Output = (F::Output, Notes)> {
    NOTES.scope(Cell::default(), handler.map(|answer| (answer, NOTES.with(Cell::get))))
}

/// `route` is the pattern, and not the path.
pub fn note_caller(shop: &str, method: &str, route: &str) {
    let _ = NOTES.try_with(|notes| {
        notes.set(Notes { route: Some(super::shop(shop).routes.get(route).get(method)), refusal: None });
    });
}

pub fn note_refusal(code: &str) {
    let _ = NOTES.try_with(|notes| notes.update(|notes| Notes { refusal: Some(notes.counter(code)), ..notes }));
}

impl Notes {
    /// `outcome` is asked where no refusal was noted.
    pub fn count(self, took: Duration, outcome: impl FnOnce() -> &'static str) {
        self.refusal.unwrap_or_else(|| self.counter(outcome())).increment();
        if let Some(route) = self.route {
            route.durations.record(took);
        }
    }

    fn counter(self, outcome: &str) -> &'static Number {
        self.route.map_or(&PROCESS.keyless_requests, |route| &route.outcomes).get(outcome)
    }
}
