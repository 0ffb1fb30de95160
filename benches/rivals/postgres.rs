//! The rivals that live in Postgres: one prepared statement, round trip and commit per request.

use anyhow::{Result, bail};
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use deadpool::managed::QueueMode;
use deadpool_postgres::{Manager, Pool};
use serde::{Deserialize, Serialize};
use tokio_postgres::{Client, NoTls};

use super::api::{self, Outcome, Request, Reserve};
use crate::contender::Contender;

/// As in `sql/buckets.sql`: more than the largest pool.
const BUCKETS: i32 = 64;

const RESERVE: &str = "select reserve($1, $2, $3, $4, $5, $6)";

/// The units left the stock with the hold, so a confirm need not touch the hot row.
const CONFIRM: &str = "
    update orders set state = 'confirmed', payment = $2
    where id = $1 and (state = 'held' and expires_at > now() or payment = $2)";

/// Plans are made once, and stay on the indexes although the tables start empty.
const PLANNER: &str = "
    set plan_cache_mode = force_generic_plan;
    set enable_seqscan = off;
    set enable_bitmapscan = off;
    set jit = off";

pub async fn install(client: &Client, contender: Contender) -> Result<()> {
    client.batch_execute(include_str!("sql/orders.sql")).await?;
    let take = match contender {
        Contender::ReadThenWrite => include_str!("sql/read_then_write.sql"),
        Contender::ForUpdate => include_str!("sql/for_update.sql"),
        Contender::CompareAndSet => include_str!("sql/compare_and_set.sql"),
        Contender::ConditionalUpdate => include_str!("sql/conditional_update.sql"),
        Contender::AdvisoryLock => include_str!("sql/advisory_lock.sql"),
        Contender::Buckets => include_str!("sql/buckets.sql"),
        Contender::SkipLocked => include_str!("sql/skip_locked.sql"),
        // The pipeline decides in Redis, and needs only the tables.
        _ => return Ok(()),
    };
    client.batch_execute(take).await?;
    let reserve = include_str!("sql/reserve.sql");
    Ok(client.batch_execute(reserve).await?)
}

pub async fn stock(client: &Client, design: Contender, skus: &[String], units: i32) -> Result<()> {
    let buckets = match design {
        Contender::Buckets => BUCKETS,
        _ => 1,
    };
    let insert = "
        insert into stock (sku, bucket, available)
        select sku, bucket, ($2::int + bucket) / $3::int
        from unnest($1::text[]) as sku, generate_series(0, $3 - 1) as bucket";
    client.execute(insert, &[&skus, &units, &buckets]).await?;
    Ok(())
}

pub async fn pool(url: &str, size: usize) -> Result<Pool> {
    // The connection that was used last has the indexes' pages mapped already.
    let pool = Pool::builder(Manager::new(url.parse()?, NoTls)).max_size(size).queue_mode(QueueMode::Lifo).build()?;
    let mut opened = Vec::new();
    for _ in 0..size {
        let client = pool.get().await?;
        client.batch_execute(PLANNER).await?;
        opened.push(client);
    }
    Ok(pool)
}

pub fn router(pool: Pool) -> Router {
    let confirms = Router::new().route("/v1/reservations/{id}/confirm", post(confirm)).with_state(pool.clone());
    api::router(pool).merge(confirms)
}

impl Reserve for Pool {
    async fn reserve(&self, request: &Request) -> Result<Outcome> {
        let lines = request.lines.iter();
        let (skus, quantities): (Vec<_>, Vec<_>) = lines.map(|line| (&line.sku, line.quantity)).unzip();
        let Request { id, buyer, sale, .. } = request;
        let client = self.get().await?;
        let statement = client.prepare_cached(RESERVE).await?;
        let seconds = &request.hold_seconds;
        let row = client.query_one(&statement, &[id, buyer, sale, &skus, &quantities, seconds]).await?;
        Ok(match row.get(0) {
            "ok" | "replayed" => Outcome::Held,
            "sold_out" => Outcome::SoldOut,
            "limit_reached" => Outcome::LimitReached,
            "idempotency_conflict" => Outcome::IdempotencyConflict,
            other => bail!("unknown outcome {other}"),
        })
    }
}

#[derive(Deserialize, Serialize)]
struct Confirmation {
    payment: String,
}

async fn confirm(State(pool): State<Pool>, Path(id): Path<String>, Json(body): Json<Confirmation>) -> Response {
    let confirmed = async {
        let client = pool.get().await?;
        let statement = client.prepare_cached(CONFIRM).await?;
        anyhow::Ok(client.execute(&statement, &[&id, &body.payment]).await?)
    };
    match confirmed.await {
        Ok(0) => api::refusal("wrong_state"),
        Ok(_) => Json(body).into_response(),
        Err(error) => api::failure(&error),
    }
}
