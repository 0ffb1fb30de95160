//! The rivals that live in Postgres: one prepared statement, round trip and commit per request.

use anyhow::{Result, bail};
use axum::extract::{Path, State};
use axum::response::Response;
use axum::routing::post;
use axum::{Json, Router};
use deadpool_postgres::{Manager, Pool};
use earmark::internals::Target;
use serde::Deserialize;
use tokio_postgres::{Client, NoTls};

use super::api::{self, Line, Outcome, Request, Reserve, Times};
use crate::contender::Contender;

/// As in `sql/buckets.sql`: more than the largest pool.
const BUCKETS: i32 = 64;

const RESERVE: &str = "select * from reserve($1, $2, $3, $4, $5, $6)";

/// The units left the stock with the hold, so a confirm need not touch the hot row.
const CONFIRM: &str = "
    update orders set state = 'confirmed', payment = $2
    where id = $1 and (state = 'held' and expires_at > now() or payment = $2)
    returning buyer, sale, skus, quantities, created_at, expires_at";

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

pub async fn router(url: &str, size: usize) -> Result<Router> {
    let manager = Manager::new(Target::parse(url)?.config().clone(), NoTls);
    let pool = Pool::builder(manager).max_size(size).build()?;
    let mut opened = Vec::new();
    for _ in 0..size {
        let client = pool.get().await?;
        client.batch_execute(PLANNER).await?;
        opened.push(client);
    }
    let confirms = Router::new().route("/v1/reservations/{id}/confirm", post(confirm)).with_state(pool.clone());
    Ok(api::router(pool).merge(confirms))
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
        let times = || Times { created_at: row.get(1), expires_at: row.get(2) };
        Ok(match row.get(0) {
            "ok" => Outcome::Held(times()),
            "replayed" => Outcome::Replayed(times()),
            "sold_out" => Outcome::SoldOut,
            "limit_reached" => Outcome::LimitReached,
            "idempotency_conflict" => Outcome::IdempotencyConflict,
            other => bail!("unknown outcome {other}"),
        })
    }
}

#[derive(Deserialize)]
struct Confirmation {
    payment: String,
}

async fn confirm(
    State(pool): State<Pool>,
    Path(id): Path<String>,
    Json(Confirmation { payment }): Json<Confirmation>,
) -> Response {
    let confirmed = async {
        let client = pool.get().await?;
        let statement = client.prepare_cached(CONFIRM).await?;
        anyhow::Ok(client.query_opt(&statement, &[&id, &payment]).await?)
    };
    let row = match confirmed.await {
        Ok(Some(row)) => row,
        Ok(None) => return api::conflict("wrong_state", "The order is not held."),
        Err(error) => return api::failure(&error),
    };
    let (skus, quantities): (Vec<String>, Vec<i32>) = (row.get(2), row.get(3));
    let lines = skus.into_iter().zip(quantities);
    let order = Request {
        id,
        buyer: row.get(0),
        sale: row.get(1),
        lines: lines.map(|(sku, quantity)| Line { sku, quantity }).collect(),
        hold_seconds: 0,
    };
    let times = Times { created_at: row.get(4), expires_at: row.get(5) };
    api::reservation(&order, times, Some(&payment))
}
