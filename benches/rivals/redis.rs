//! The rivals that live in Redis. They sell one item per request, in a sale.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use chrono::DateTime;
use redis::aio::MultiplexedConnection as Connection;
use redis::{AsyncConnectionConfig, Pipeline, Script};

use super::api::{Outcome, Request, Reserve, Times};
use super::pipeline::STREAM;
use crate::contender::Contender;

const DEADLINES: &str = "deadlines";

pub fn stock_key(sku: &str) -> String {
    format!("stock:{sku}")
}

pub fn order_key(id: impl std::fmt::Display) -> String {
    format!("order:{id}")
}

pub fn buyers_key(sale: &str) -> String {
    format!("buyers:{sale}")
}

pub async fn connect(socket: &Path) -> Result<Connection> {
    let client = redis::Client::open(format!("redis+unix://{}", socket.display()))?;
    let config = AsyncConnectionConfig::new().set_response_timeout(None).set_pipeline_buffer_size(1024);
    let connecting = client.get_multiplexed_async_connection_with_config(&config);
    Ok(connecting.await?)
}

/// An order as Redis keeps it: one short string, the cheapest thing to write and to log.
pub struct Record<'a> {
    pub buyer: &'a str,
    pub sale: &'a str,
    pub sku: &'a str,
    pub quantity: i32,
    pub times: Times,
}

impl<'a> Record<'a> {
    fn pack(&self) -> String {
        let created = self.times.created_at.timestamp_millis();
        let expires = self.times.expires_at.timestamp_millis();
        let (buyer, sale, sku, quantity) = (self.buyer, self.sale, self.sku, self.quantity);
        format!("{buyer}\t{sale}\t{sku}\t{quantity}\t{created}\t{expires}")
    }

    pub fn unpack(text: &'a str) -> Result<Self> {
        let mut fields = text.split('\t');
        let mut field = || fields.next().context("an order's record is cut short");
        let time = |text: &str| DateTime::from_timestamp_millis(text.parse()?).context("bad time");
        Ok(Self {
            buyer: field()?,
            sale: field()?,
            sku: field()?,
            quantity: field()?.parse()?,
            times: Times { created_at: time(field()?)?, expires_at: time(field()?)? },
        })
    }
}

pub struct Rival {
    design: Contender,
    connections: Vec<Connection>,
    turn: AtomicUsize,
    reserve_sha: String,
    unlock_sha: String,
    /// Callers queue here, so that only one per process asks Redis for the lock and none spins.
    lock_queue: tokio::sync::Mutex<()>,
}

impl Rival {
    pub async fn connect(design: Contender, socket: &Path, pool: usize) -> Result<Self> {
        let mut connections = Vec::new();
        for _ in 0..pool {
            connections.push(connect(socket).await?);
        }
        let reserve = Script::new(include_str!("lua/reserve.lua"));
        let unlock = Script::new(include_str!("lua/unlock.lua"));
        Ok(Self {
            design,
            reserve_sha: reserve.load_async(&mut connections[0]).await?,
            unlock_sha: unlock.load_async(&mut connections[0]).await?,
            connections,
            turn: AtomicUsize::new(0),
            lock_queue: tokio::sync::Mutex::new(()),
        })
    }
}

impl Reserve for Rival {
    async fn reserve(&self, request: &Request) -> Result<Outcome> {
        let (Some(sale), [line]) = (&request.sale, &request.lines[..]) else {
            bail!("the Redis rivals sell one item per request, in a sale");
        };
        let turn = self.turn.fetch_add(1, Ordering::Relaxed);
        let attempt = Attempt {
            redis: self.connections[turn % self.connections.len()].clone(),
            id: &request.id,
            order_key: order_key(&request.id),
            stock_key: stock_key(&line.sku),
            buyers_key: buyers_key(sale),
            record: Record {
                buyer: &request.buyer,
                sale,
                sku: &line.sku,
                quantity: line.quantity,
                times: Times::from_now(request.hold_seconds),
            },
        };
        match self.design {
            Contender::GetThenDecr => attempt.get_then_decr().await,
            Contender::DecrPutBack => attempt.decr_with_put_back().await,
            Contender::RedisLock => {
                let _first_in_line = self.lock_queue.lock().await;
                attempt.under_lock(&self.unlock_sha).await
            }
            Contender::Pipeline => attempt.lua(&self.reserve_sha, true).await,
            _ => attempt.lua(&self.reserve_sha, false).await,
        }
    }
}

struct Attempt<'a> {
    redis: Connection,
    id: &'a str,
    order_key: String,
    stock_key: String,
    buyers_key: String,
    record: Record<'a>,
}

impl Attempt<'_> {
    async fn lua(mut self, sha: &str, to_stream: bool) -> Result<Outcome> {
        let record = &self.record;
        let mut call = redis::cmd("EVALSHA");
        call.arg((sha, 4, &self.order_key, &self.stock_key, &self.buyers_key))
            .arg(if to_stream { STREAM } else { DEADLINES })
            .arg((self.id, record.buyer, record.quantity, record.pack()))
            .arg((!to_stream).then(|| self.deadline()));
        let answer: String = call.query_async(&mut self.redis).await?;
        match answer.as_str() {
            "ok" => Ok(Outcome::Held(self.record.times)),
            "sold_out" => Ok(Outcome::SoldOut),
            "limit_reached" => Ok(Outcome::LimitReached),
            earlier => self.replay(earlier),
        }
    }

    /// Others can pass the check before this caller deducts, so it oversells.
    async fn get_then_decr(mut self) -> Result<Outcome> {
        let (earlier, stock): (Option<String>, i32) =
            redis::cmd("MGET").arg((&self.order_key, &self.stock_key)).query_async(&mut self.redis).await?;
        if let Some(earlier) = earlier {
            return self.replay(&earlier);
        }
        if stock < self.record.quantity {
            return Ok(Outcome::SoldOut);
        }
        let mut writes = redis::pipe();
        writes.decr(&self.stock_key, self.record.quantity).ignore();
        self.claim(writes).await
    }

    async fn decr_with_put_back(mut self) -> Result<Outcome> {
        let (earlier, left): (Option<String>, i32) = redis::pipe()
            .get(&self.order_key)
            .decr(&self.stock_key, self.record.quantity)
            .query_async(&mut self.redis)
            .await?;
        if earlier.is_none() && left >= 0 {
            return self.claim(redis::pipe()).await;
        }
        self.put_back().exec_async(&mut self.redis).await?;
        earlier.map_or(Ok(Outcome::SoldOut), |earlier| self.replay(&earlier))
    }

    /// Two round trips: the lock with the reads, then the writes with the unlock.
    async fn under_lock(mut self, unlock_sha: &str) -> Result<Outcome> {
        let lock = format!("lock:{}", self.record.sku);
        let token: u64 = rand::random();
        let mut reads = redis::pipe();
        reads
            .cmd("SET")
            .arg((&lock, token, "NX", "PX", 5000))
            .get(&self.order_key)
            .get(&self.stock_key)
            .sismember(&self.buyers_key, self.record.buyer);
        let (_, earlier, stock, has_bought) = loop {
            let seen: (bool, Option<String>, i32, bool) = reads.query_async(&mut self.redis).await?;
            if seen.0 {
                break seen;
            }
            tokio::time::sleep(Duration::from_millis(1)).await;
        };
        let mut writes = redis::pipe();
        let outcome = match earlier {
            Some(earlier) => self.replay(&earlier),
            None if has_bought => Ok(Outcome::LimitReached),
            None if stock < self.record.quantity => Ok(Outcome::SoldOut),
            None => {
                writes
                    .decr(&self.stock_key, self.record.quantity)
                    .sadd(&self.buyers_key, self.record.buyer)
                    .set(&self.order_key, self.record.pack())
                    .zadd(DEADLINES, self.id, self.deadline());
                Ok(Outcome::Held(self.record.times))
            }
        };
        writes.cmd("EVALSHA").arg((unlock_sha, 1, &lock, token));
        writes.exec_async(&mut self.redis).await?;
        outcome
    }

    /// Records the order for deducted units, and undoes both where the id or the buyer came first.
    async fn claim(mut self, mut writes: Pipeline) -> Result<Outcome> {
        let (is_new_order, is_new_buyer): (bool, bool) = writes
            .atomic()
            .set_nx(&self.order_key, self.record.pack())
            .sadd(&self.buyers_key, self.record.buyer)
            .zadd(DEADLINES, self.id, self.deadline())
            .ignore()
            .query_async(&mut self.redis)
            .await?;
        if is_new_order && is_new_buyer {
            return Ok(Outcome::Held(self.record.times));
        }
        let mut undo = self.put_back();
        if is_new_order {
            undo.del(&self.order_key).zrem(DEADLINES, self.id);
            undo.exec_async(&mut self.redis).await?;
            return Ok(Outcome::LimitReached);
        }
        if is_new_buyer {
            undo.srem(&self.buyers_key, self.record.buyer).ignore();
        }
        undo.get(&self.order_key);
        let (earlier,): (String,) = undo.query_async(&mut self.redis).await?;
        self.replay(&earlier)
    }

    fn put_back(&self) -> Pipeline {
        let mut undo = redis::pipe();
        undo.incr(&self.stock_key, self.record.quantity).ignore();
        undo
    }

    fn deadline(&self) -> i64 {
        self.record.times.expires_at.timestamp_millis()
    }

    fn replay(&self, earlier: &str) -> Result<Outcome> {
        let (old, new) = (Record::unpack(earlier)?, &self.record);
        let same = (old.buyer, old.sale, old.sku, old.quantity) == (new.buyer, new.sale, new.sku, new.quantity);
        Ok(match same {
            true => Outcome::Replayed(old.times),
            false => Outcome::IdempotencyConflict,
        })
    }
}
