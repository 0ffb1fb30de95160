//! Counts a request. Its shop and its outcome come to light deep in its handler, which notes them in the task.

use std::borrow::Cow;
use std::cell::RefCell;
use std::time::Duration;

use axum::extract::MatchedPath;
use axum::http::request::Parts;
use futures_util::FutureExt;

use super::{PROCESS, Shop};

tokio::task_local! {
    static NOTES: RefCell<Notes>;
}

/// The method, and the route's pattern.
pub(super) type RouteLabels = [(&'static str, Cow<'static, str>); 2];
/// The same, and the outcome.
pub(super) type RequestLabels = (RouteLabels, [(&'static str, Cow<'static, str>); 1]);

#[derive(Default)]
pub struct Notes {
    caller: Option<(&'static Shop, RouteLabels)>,
    refusal: Option<String>,
}

/// Runs a handler, within which `note_caller` and `note_refusal` have effect.
pub fn observe<F: Future>(handler: F) -> impl Future<Output = (F::Output, Notes)> {
    NOTES.scope(RefCell::default(), handler.map(|answer| (answer, NOTES.with(RefCell::take))))
}

/// Counts this request as one of that shop's.
pub fn note_caller(request: &Parts, shop: &str) {
    let Some(route) = request.extensions.get::<MatchedPath>() else { return };
    // A caller can make up any number of methods.
    let known = ["POST", "GET", "HEAD", "PUT", "PATCH", "DELETE"].into_iter().find(|known| request.method == *known);
    let labels = [("method", known.unwrap_or("other").into()), ("route", route.as_str().to_owned().into())];
    let _ = NOTES.try_with(|notes| notes.replace(Notes { caller: Some((super::shop(shop), labels)), refusal: None }));
}

pub fn note_refusal(code: &str) {
    let _ = NOTES.try_with(|notes| notes.borrow_mut().refusal = Some(code.to_owned()));
}

impl Notes {
    /// `outcome` is asked where no refusal was noted.
    pub fn count(self, took: Duration, outcome: impl FnOnce() -> &'static str) {
        let outcome = self.refusal.map_or_else(|| Cow::Borrowed(outcome()), Cow::Owned);
        let Some((shop, route)) = self.caller else {
            PROCESS.keyless_requests.get_or_create(&[("outcome", outcome.into_owned())]).inc();
            return;
        };
        shop.durations.get_or_create(&route).observe(took.as_secs_f64());
        shop.requests.get_or_create(&(route, [("outcome", outcome)])).inc();
    }
}
