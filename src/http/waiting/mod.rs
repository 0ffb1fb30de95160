//! How a waiter learns its position and its outcome: by polling, by long poll or by Server-Sent Events.

mod stream;
mod watch;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

pub use self::watch::Watchers;
use super::App;
use super::openapi::{self, Route, get};
use crate::store::batches::Lookups;
use crate::store::reservation::Status;
use crate::store::{Actor, Error};

pub const MAX_WAIT_SECONDS: i64 = 60;

pub fn routes() -> Vec<Route> {
    let example = "data: {\"id\": \"order-1\", \"state\": \"queued\", \"position\": 12}\n\n";
    let stream = get("/v1/reservations/{id}/stream", stream::stream, "follow_reservation", "Follow a place in a queue")
        .about("Each message is the reservation. The stream ends after the first that is not `queued`.")
        .sends("text/event-stream", "Server-Sent Events", example);
    openapi::tagged("Reservations", [stream])
}

/// A crowd's polls are read in batches.
pub async fn look_up(app: &App, actor: &Arc<Actor>, id: String) -> Result<Status, Error> {
    Status::of(app.lookups.submit(Lookups(actor.clone()), id).await?.body)
}

/// The reservation once it is no longer queued, or as it stands when the time is up.
pub async fn outcome(app: &App, actor: &Arc<Actor>, status: Status, wait: Duration) -> Result<Bytes, Error> {
    if status.position.is_none() || wait.is_zero() {
        return Ok(status.json);
    }
    let mut watcher = app.watchers.watch(&app.store, actor, status)?;
    let decided = tokio::time::timeout(wait, watcher.until_decided());
    app.shutdown.child_token().run_until_cancelled(decided).await;
    Ok(watcher.latest().json)
}
