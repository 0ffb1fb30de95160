//! Background work. Every loop is safe to run in any number of processes.

pub mod delivery;
mod jobs;
pub mod restores;
pub mod warm;

use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::store::{Error, Store};

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// Starts the workers. They finish their current step and end when `stop` is cancelled.
pub async fn start(
    store: &Store,
    tasks: &TaskTracker,
    stop: &CancellationToken,
    delivery: &delivery::Settings,
) -> anyhow::Result<()> {
    delivery::start(store, tasks, stop, delivery).await?;
    for job in jobs::ALL {
        tasks.spawn(job.run(store.clone(), stop.clone()));
    }
    Ok(())
}

/// Runs `round` until `stop`. A round answers how long to pause before the next.
pub async fn repeat<F: Future<Output = Result<Duration, Error>>>(
    name: &str,
    stop: &CancellationToken,
    mut round: impl FnMut() -> F,
) {
    let mut failing = false;
    while !stop.is_cancelled() {
        let pause = match round().await {
            Ok(pause) => {
                if std::mem::take(&mut failing) {
                    tracing::info!(worker = name, "working again");
                }
                pause
            }
            Err(error) => {
                if !std::mem::replace(&mut failing, true) {
                    tracing::warn!(worker = name, %error, "failed, and will keep trying");
                }
                PAUSE_AFTER_FAILURE
            }
        };
        stop.run_until_cancelled(tokio::time::sleep(pause)).await;
    }
}
