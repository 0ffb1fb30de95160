//! The least that a batched hold can cost: Earmark's reads and writes for the common request, and no
//! other rule. It takes no replay and no second purchase, and serves one sale at a time.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use deadpool_postgres::Pool;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;

use super::api::{Outcome, Request, Reserve};

const IN_FLIGHT: usize = 2;
/// A second batch goes out only once it is this large.
const WORTHWHILE: usize = 64;
const PUBLISH_EVERY: Duration = Duration::from_millis(50);

pub async fn install(client: &Client) -> Result<()> {
    Ok(client.batch_execute(include_str!("sql/bare_batch.sql")).await?)
}

pub async fn open_sale(client: &Client, sale: &str, sku: &str, units: i32) -> Result<()> {
    client.execute("select open_sale($1, $2, $3)", &[&sale, &sku, &units]).await?;
    Ok(())
}

struct Job {
    id: String,
    buyer: String,
    sale: String,
    sku: String,
    has_won: oneshot::Sender<bool>,
}

pub struct Lane(mpsc::UnboundedSender<Job>);

impl Lane {
    pub fn start(pool: Pool) -> Self {
        let (sender, queue) = mpsc::unbounded_channel();
        tokio::spawn(logged(publish_events(pool.clone())));
        tokio::spawn(form_batches(pool, queue));
        Self(sender)
    }
}

impl Reserve for Lane {
    async fn reserve(&self, request: &Request) -> Result<Outcome> {
        let (has_won, verdict) = oneshot::channel();
        let sale = request.sale.clone().context("the bare batch sells only in a sale")?;
        let sku = request.lines.first().context("no lines")?.sku.clone();
        let _ = self.0.send(Job { id: request.id.clone(), buyer: request.buyer.clone(), sale, sku, has_won });
        Ok(if verdict.await.context("the batch failed")? { Outcome::Held } else { Outcome::SoldOut })
    }
}

async fn form_batches(pool: Pool, mut queue: mpsc::UnboundedReceiver<Job>) {
    let (mut in_flight, mut batch) = (JoinSet::new(), Vec::new());
    loop {
        tokio::select! {
            _ = queue.recv_many(&mut batch, 512), if in_flight.len() < IN_FLIGHT => {}
            Some(_) = in_flight.join_next() => {}
        }
        while let Ok(job) = queue.try_recv() {
            batch.push(job);
        }
        let enough = if in_flight.is_empty() { 1 } else { WORTHWHILE };
        if in_flight.len() < IN_FLIGHT && batch.len() >= enough {
            in_flight.spawn(logged(send(pool.clone(), std::mem::take(&mut batch))));
        }
    }
}

async fn send(pool: Pool, jobs: Vec<Job>) -> Result<()> {
    let Job { sale, sku, .. } = &jobs[0];
    ensure!(jobs.iter().all(|job| job.sale == *sale), "a batch spans sales");
    let (ids, buyers): (Vec<_>, Vec<_>) = jobs.iter().map(|job| (&job.id, &job.buyer)).unzip();
    let client = pool.get().await?;
    let statement = client.prepare_cached("select admit('default', $1, $2, $3, $4, $5)").await?;
    let mut locks_first = false;
    let winners: i32 = loop {
        match client.query_one(&statement, &[sale, sku, &ids, &buyers, &locks_first]).await {
            Err(error) if !locks_first && error.code() == Some(&SqlState::T_R_SERIALIZATION_FAILURE) => {
                locks_first = true
            }
            answer => break answer?.get(0),
        }
    };
    for (place, job) in (0..).zip(jobs) {
        let _ = job.has_won.send(place < winners);
    }
    Ok(())
}

async fn publish_events(pool: Pool) -> Result<()> {
    loop {
        tokio::time::sleep(PUBLISH_EVERY).await;
        let step = "with moved as (delete from outbox returning *) insert into events select * from moved";
        pool.get().await?.batch_execute(step).await?;
    }
}

async fn logged(work: impl Future<Output = Result<()>>) {
    if let Err(error) = work.await {
        eprintln!("the bare batch failed: {error:#}");
    }
}
