//! Accepts connections, keeps them within their limits, and shuts down gracefully.

mod activity;
mod answer;
mod connection;
mod connections;
mod settings;
mod socket;
mod throttle;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use tokio::net::TcpListener;
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};
use tokio_util::sync::CancellationToken;

use self::answer::Answerer;
use self::connections::Connections;
pub use self::settings::Settings;

const DRAIN_LIMIT: Duration = Duration::from_secs(25);
/// During shutdown, how long a client may keep its connection waiting.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);
/// One look at every connection this often costs less than a timer for every request.
const SWEEP_EVERY: Duration = Duration::from_millis(500);

/// Serves until `shutdown`, then answers the requests that it has accepted.
pub async fn serve(listener: TcpListener, router: Router, shutdown: CancellationToken) {
    serve_with(listener, router, shutdown, Settings::default().within_file_limit(0)).await;
}

pub async fn serve_with(listener: TcpListener, router: Router, shutdown: CancellationToken, settings: Settings) {
    let answerer = Arc::new(Answerer::new(router));
    let mut connections = Connections::new(settings.max_connections());
    let mut sweeps = interval(SWEEP_EVERY);
    sweeps.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            biased;
            () = shutdown.cancelled() => break,
            _ = sweeps.tick() => connections.drop_overdue(|wait| settings.timeout_of(wait)),
            () = connections.next_departure(), if !connections.is_empty() => {}
            accepted = listener.accept(), if connections.can_answer_another() => match accepted {
                Ok((stream, peer)) if connections.make_room() => connections.open(|activity| {
                    // A child token has a lock of its own, and a connection polls it often.
                    connection::serve(answerer.clone(), stream, peer, activity, shutdown.child_token())
                }),
                Ok((stream, _)) => connections.refuse(connection::refuse(stream)),
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
    drop(listener);

    let drain = async {
        while !connections.is_empty() {
            tokio::select! {
                _ = sweeps.tick() => connections.drop_overdue(|_| Some(DRAIN_TIMEOUT)),
                () = connections.next_departure() => {}
            }
        }
    };
    if timeout(DRAIN_LIMIT, drain).await.is_err() {
        tracing::warn!(connections = connections.len(), "stopped waiting for unfinished requests");
    }
}
