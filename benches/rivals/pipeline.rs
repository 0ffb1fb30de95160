//! The far end of the usual pipeline: a consumer that moves orders from a Redis stream to Postgres.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use redis::aio::MultiplexedConnection;
use tokio_postgres::{Client, NoTls};

use super::redis::{Record, STREAM, connect};

const GROUP: &str = "writers";
const BATCH: usize = 2000;
/// No buyer waits for the consumer, so it can let a batch grow, which makes each order cheaper.
const LINGER: Duration = Duration::from_millis(20);

/// A stream entry's id, and its one field, whose value is the order's record.
type Entry = (String, (String, String));

pub async fn start_consumer(socket: &Path, database_url: &str) -> Result<()> {
    let mut redis = connect(socket).await?;
    let (postgres, connection) = tokio_postgres::connect(database_url, NoTls).await?;
    tokio::spawn(connection);
    redis::cmd("XGROUP").arg(("CREATE", STREAM, GROUP, 0, "MKSTREAM")).exec_async(&mut redis).await?;
    tokio::spawn(async move {
        if let Err(error) = consume(redis, postgres).await {
            eprintln!("the consumer stopped: {error:#}");
        }
    });
    Ok(())
}

/// Trims what it has stored, so the stream holds exactly the orders that are not yet in Postgres.
async fn consume(mut redis: MultiplexedConnection, postgres: Client) -> Result<()> {
    let store = include_str!("sql/store_orders.sql");
    let store = postgres.prepare(store).await?;
    loop {
        let ((_, entries),): ((String, Vec<Entry>),) = redis::cmd("XREADGROUP")
            .arg(("GROUP", GROUP, "writer", "COUNT", BATCH, "BLOCK", 0))
            .arg(("STREAMS", STREAM, ">"))
            .query_async(&mut redis)
            .await?;
        let records = entries.iter().map(|(_, (_, text))| Record::unpack(text));
        let records = records.collect::<Result<Vec<_>>>()?;
        let ids: Vec<_> = records.iter().map(|record| record.id).collect();
        let buyers: Vec<_> = records.iter().map(|record| record.buyer).collect();
        let sales: Vec<_> = records.iter().map(|record| record.sale).collect();
        let skus: Vec<_> = records.iter().map(|record| record.sku).collect();
        let units: Vec<_> = records.iter().map(|record| record.quantity).collect();
        let seconds: Vec<_> = records.iter().map(|record| record.hold_seconds).collect();
        postgres.execute(&store, &[&ids, &buyers, &sales, &skus, &units, &seconds]).await?;

        let done: Vec<_> = entries.iter().map(|(entry, _)| entry).collect();
        let last = done.last().and_then(|entry| entry.split_once('-'));
        let (millis, sequence) = last.context("a stream entry has no id")?;
        let next = format!("{millis}-{}", sequence.parse::<u64>()? + 1);
        redis::pipe()
            .xack(STREAM, GROUP, &done)
            .cmd("XTRIM")
            .arg((STREAM, "MINID", next))
            .exec_async(&mut redis)
            .await?;
        if entries.len() < BATCH {
            tokio::time::sleep(LINGER).await;
        }
    }
}
