//! The seller that `--compare` shows: the code that most shops write first. It reads the stock,
//! checks it, and writes it back. Alone it is correct; nothing in it is slowed to make it race.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio_postgres::Row;
use tokio_postgres::types::Type;
use tokio_util::sync::CancellationToken;

use super::plan::{Figures, Plan};
use super::play::{HOLD_SECONDS, Seller, play};
use super::stage::{Answer, Record};
use crate::db::pool::{Param, Share};
use crate::store::{Error, Store};
use crate::worker;

const STATEMENT_LIMIT: Duration = Duration::from_secs(30);

struct Naive {
    store: Store,
    schema: String,
}

/// Creates the schema, plays the crowd in it, and drops it.
pub async fn play_in_schema(store: &Store, schema: String, plan: &Plan) -> Result<Record> {
    let naive = Arc::new(Naive { store: store.clone(), schema });
    naive.query("create schema {schema}", &[]).await.context("--compare cannot create its schema")?;
    let record = async {
        naive.create_tables(plan.units).await?;
        let stop = CancellationToken::new();
        let playing = async {
            let _stop_when_done = stop.drop_guard_ref();
            play(naive.clone(), plan).await
        };
        tokio::join!(playing, worker::repeat("compare", &stop, || naive.expire_holds())).0
    }
    .await;
    let dropped = naive.query("drop schema {schema} cascade", &[]).await;
    dropped.with_context(|| format!("cannot drop the schema {}", naive.schema))?;
    record
}

impl Naive {
    fn in_schema(&self, sql: &str) -> String {
        sql.replace("{schema}", &self.schema)
    }

    async fn query(&self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>, Error> {
        let mut connection = self.store.pool().get(Share::Any).await?;
        Ok(connection.execute(&self.in_schema(sql), params, STATEMENT_LIMIT).await?)
    }

    async fn create_tables(&self, units: u32) -> Result<(), Error> {
        for sql in [
            "create table {schema}.stock (available bigint not null check (available >= 0))",
            "create table {schema}.orders (id text primary key, buyer text not null, state text not null, expires_at timestamptz not null)",
            "create index on {schema}.orders (buyer)",
        ] {
            self.query(sql, &[]).await?;
        }
        self.query("insert into {schema}.stock values ($1)", &[(&i64::from(units), Type::INT8)]).await.map(drop)
    }

    async fn expire_holds(&self) -> Result<Duration, Error> {
        let sql = "with expired as (update {schema}.orders set state = 'expired' where state = 'held' and expires_at <= now() returning id)
                   update {schema}.stock set available = available + (select count(*) from expired) where exists (select from expired)";
        self.query(sql, &[]).await?;
        Ok(Duration::from_millis(250))
    }

    async fn read_then_write(&self, id: &str, buyer: &str) -> Result<Answer, Error> {
        let read = "select exists (select from {schema}.orders where id = $1),
                           exists (select from {schema}.orders where buyer = $2 and state <> 'expired'), available
                    from {schema}.stock";
        // One connection for both steps: a wait for the pool between them would widen the race unfairly.
        let mut connection = self.store.pool().get(Share::Any).await?;
        let seen = connection
            .execute(&self.in_schema(read), &[(&id, Type::TEXT), (&buyer, Type::TEXT)], STATEMENT_LIMIT)
            .await?;
        let (is_repeat, has_one, available): (bool, bool, i64) = (seen[0].get(0), seen[0].get(1), seen[0].get(2));
        if is_repeat {
            return Ok(Answer::Replayed(()));
        } else if has_one {
            return Ok(Answer::Refused("limit_reached"));
        } else if available < 1 {
            return Ok(Answer::Refused("sold_out"));
        }

        // The fault: others may have bought since the read.
        let write =
            "with placed as (insert into {schema}.orders values ($1, $2, 'held', now() + make_interval(secs => $3))
                                     on conflict do nothing returning id)
                     update {schema}.stock set available = $4 from placed returning placed.id";
        let (seconds, left) = (HOLD_SECONDS as i64, available - 1);
        let params: [Param; 4] = [(&id, Type::TEXT), (&buyer, Type::TEXT), (&seconds, Type::INT8), (&left, Type::INT8)];
        let placed = connection.execute(&self.in_schema(write), &params, STATEMENT_LIMIT).await?;
        Ok(if placed.is_empty() { Answer::Replayed(()) } else { Answer::Done(()) })
    }
}

impl Seller for Naive {
    async fn reserve(&self, id: &str, buyer: &str) -> Result<Answer> {
        or_busy(self.read_then_write(id, buyer).await)
    }

    async fn confirm(&self, id: &str) -> Result<Answer> {
        let sql = "update {schema}.orders set state = 'paid' where id = $1 and state <> 'expired' returning id";
        let rows = self.query(sql, &[(&id, Type::TEXT)]).await;
        or_busy(rows.map(|rows| if rows.is_empty() { Answer::Refused("expired") } else { Answer::Done(()) }))
    }

    async fn figures(&self) -> Result<Figures> {
        let sql = "select (select available from {schema}.stock), count(*) filter (where state = 'held'),
                          count(*) filter (where state = 'paid')
                   from {schema}.orders";
        let rows = self.query(sql, &[]).await?;
        Ok(Figures { available: rows[0].get(0), held: rows[0].get(1), sold: rows[0].get(2) })
    }
}

fn or_busy(answer: Result<Answer, Error>) -> Result<Answer> {
    match answer {
        Err(Error::Contended | Error::Unavailable(_)) => Ok(Answer::Later("busy", Duration::from_secs(1))),
        answer => Ok(answer?),
    }
}
