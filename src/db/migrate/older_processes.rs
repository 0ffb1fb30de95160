//! Keeps an upgrade from running under a process of an older version.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use tokio_postgres::Transaction;
use tokio_postgres::types::Type;

/// Every server and worker sends a statement at least once a second.
const SILENCE: Duration = Duration::from_secs(2);
/// For a process that has just been stopped.
const GRACE: Duration = Duration::from_secs(6);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// One look is not enough: a pooler may have handed this transaction the very connection that an older
/// process used last.
pub async fn wait_until_gone(transaction: &Transaction<'_>) -> Result<()> {
    let started = Instant::now();
    let mut last_seen = None;
    while last_seen.unwrap_or(started).elapsed() < SILENCE {
        tokio::time::sleep(POLL_INTERVAL).await;
        let signs = signs_of_life(transaction).await?;
        if signs.is_empty() {
            continue;
        }
        if started.elapsed() > GRACE {
            return refuse(&signs);
        }
        if last_seen.replace(Instant::now()).is_none() {
            tracing::warn!("waiting for an older Earmark to stop: {signs}");
        }
    }
    Ok(())
}

/// For one that started just as the upgrade did.
pub async fn check_still_gone(transaction: &Transaction<'_>) -> Result<()> {
    let signs = signs_of_life(transaction).await?;
    if signs.is_empty() { Ok(()) } else { refuse(&signs) }
}

fn refuse(signs: &str) -> Result<()> {
    bail!("an older Earmark is using it: {signs}. Stop every older process first")
}

async fn signs_of_life(transaction: &Transaction<'_>) -> Result<String> {
    // A transaction would go on seeing the sessions as they were at its first look.
    transaction.batch_execute("select pg_stat_clear_snapshot()").await?;
    let (version, seconds) = (env!("CARGO_PKG_VERSION"), SILENCE.as_secs_f64());
    let params = [(&version as _, Type::TEXT), (&seconds as _, Type::FLOAT8)];
    let rows = transaction.query_typed(include_str!("older_processes.sql"), &params).await?;
    Ok(rows.iter().map(|row| row.get(0)).collect::<Vec<&str>>().join(", "))
}
