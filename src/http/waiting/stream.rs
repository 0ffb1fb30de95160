//! One reservation as Server-Sent Events, until it is no longer queued.

use std::time::Duration;

use axum::http::request::Parts;
use axum::response::Response;
use bytes::Bytes;
use futures_util::stream::unfold;
use tokio::time::timeout;

use super::watch::Watcher;
use crate::http::App;
use crate::http::guard::{self, Viewer, Wait};
use crate::http::input::PathName;
use crate::http::query::NoQuery;
use crate::http::reply::{self, HEARTBEAT};
use crate::store::Error;
use crate::store::reservation::Status;

/// A new position is sent no more often than this. An outcome is sent at once.
const PACE: Duration = Duration::from_secs(1);

pub async fn stream(
    app: App,
    Viewer(caller): Viewer,
    PathName(id): PathName,
    _: NoQuery,
    parts: Parts,
) -> Result<Response, Error> {
    let status = super::look_up(&app, caller.actor(), id).await?;
    caller.check_may_see(&status)?;
    let _wait = app.guard.begin_wait(&caller)?;
    let (first, told) = (message(&status), status.position);
    let watcher = status.position.map(|_| app.watchers.watch(&app.store, caller.actor(), status)).transpose()?;

    let rest = unfold(watcher.map(|watcher| Stream { app, parts, watcher, told, _wait }), async |stream| {
        let mut stream = stream?;
        let (chunk, goes_on) = stream.app.shutdown.child_token().run_until_cancelled(stream.next_chunk()).await??;
        Some((chunk, goes_on.then_some(stream)))
    });
    Ok(reply::server_sent_events(first, rest))
}

struct Stream {
    app: App,
    parts: Parts,
    watcher: Watcher,
    /// The position in the last message.
    told: Option<i32>,
    _wait: Option<Wait>,
}

impl Stream {
    /// With whether more will follow. None where the caller's key or token no longer works.
    async fn next_chunk(&mut self) -> Option<(Bytes, bool)> {
        let before = self.told;
        if timeout(PACE, self.watcher.until_decided()).await.is_err() && self.watcher.latest().position == before {
            let _ = timeout(HEARTBEAT, self.watcher.until_moved()).await;
        }
        if let Err(Error::Refused(_)) = guard::check_again(&self.app, &self.parts).await {
            return None;
        }
        let status = self.watcher.latest();
        self.told = status.position;
        let goes_on = status.position.is_some();
        // No blank line follows the comment, since some clients would take that for a message.
        Some((if goes_on && status.position == before { Bytes::from(":\n") } else { message(&status) }, goes_on))
    }
}

/// The JSON is on one line, since Postgres prints metadata without line breaks.
fn message(status: &Status) -> Bytes {
    [b"data: ", &*status.json, b"\n\n"].concat().into()
}
