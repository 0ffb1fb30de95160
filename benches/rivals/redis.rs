//! The rivals that live in Redis. They sell one item per request, in a sale, and keep a counter, a hash
//! from each buyer to their order's id, and a stream of the orders.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use redis::aio::MultiplexedConnection as Connection;
use redis::{AsyncConnectionConfig, Pipeline, Script};

use super::api::{Outcome, Request, Reserve};
use crate::contender::Contender;

pub const STREAM: &str = "orders";

pub fn stock_key(sku: &str) -> String {
    format!("stock:{sku}")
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
    pub id: &'a str,
    pub buyer: &'a str,
    pub sale: &'a str,
    pub sku: &'a str,
    pub quantity: i32,
    pub hold_seconds: i32,
}

impl<'a> Record<'a> {
    fn pack(&self) -> String {
        let Self { id, buyer, sale, sku, quantity, hold_seconds } = self;
        format!("{id}\t{buyer}\t{sale}\t{sku}\t{quantity}\t{hold_seconds}")
    }

    pub fn unpack(text: &'a str) -> Result<Self> {
        let mut fields = text.split('\t');
        let mut field = || fields.next().context("an order's record is cut short");
        Ok(Self {
            id: field()?,
            buyer: field()?,
            sale: field()?,
            sku: field()?,
            quantity: field()?.parse()?,
            hold_seconds: field()?.parse()?,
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
            stock_key: stock_key(&line.sku),
            buyers_key: buyers_key(sale),
            record: Record {
                id: &request.id,
                buyer: &request.buyer,
                sale,
                sku: &line.sku,
                quantity: line.quantity,
                hold_seconds: request.hold_seconds,
            },
        };
        match self.design {
            Contender::GetThenDecr => attempt.get_then_decr().await,
            Contender::DecrPutBack => attempt.decr_with_put_back().await,
            Contender::RedisLock => {
                let _first_in_line = self.lock_queue.lock().await;
                attempt.under_lock(&self.unlock_sha).await
            }
            _ => attempt.lua(&self.reserve_sha).await,
        }
    }
}

struct Attempt<'a> {
    redis: Connection,
    stock_key: String,
    buyers_key: String,
    record: Record<'a>,
}

impl Attempt<'_> {
    async fn lua(mut self, sha: &str) -> Result<Outcome> {
        let record = &self.record;
        let mut call = redis::cmd("EVALSHA");
        call.arg((sha, 3, &self.stock_key, &self.buyers_key, STREAM));
        call.arg((record.buyer, record.id, record.quantity, record.pack()));
        let order: Option<String> = call.query_async(&mut self.redis).await?;
        Ok(order.map_or(Outcome::SoldOut, |order| self.outcome(&order)))
    }

    /// Others can pass the check before this caller deducts, so it oversells.
    async fn get_then_decr(mut self) -> Result<Outcome> {
        let stock: i32 = redis::cmd("GET").arg(&self.stock_key).query_async(&mut self.redis).await?;
        if stock < self.record.quantity {
            return Ok(Outcome::SoldOut);
        }
        let mut writes = redis::pipe();
        writes.decr(&self.stock_key, self.record.quantity).ignore();
        self.claim(writes).await
    }

    async fn decr_with_put_back(mut self) -> Result<Outcome> {
        let mut reads = redis::pipe();
        reads.hget(&self.buyers_key, self.record.buyer).decr(&self.stock_key, self.record.quantity);
        let (earlier, left): (Option<String>, i32) = reads.query_async(&mut self.redis).await?;
        if earlier.is_none() && left >= 0 {
            return self.claim(redis::pipe()).await;
        }
        self.put_back().exec_async(&mut self.redis).await?;
        Ok(earlier.map_or(Outcome::SoldOut, |earlier| self.outcome(&earlier)))
    }

    /// Two round trips: the lock with the reads, then the writes with the unlock.
    async fn under_lock(mut self, unlock_sha: &str) -> Result<Outcome> {
        let lock = format!("lock:{}", self.record.sku);
        let token: u64 = rand::random();
        let mut reads = redis::pipe();
        reads.cmd("SET").arg((&lock, token, "NX", "PX", 5000));
        reads.get(&self.stock_key).hget(&self.buyers_key, self.record.buyer);
        let (_, stock, earlier) = loop {
            let seen: (bool, i32, Option<String>) = reads.query_async(&mut self.redis).await?;
            if seen.0 {
                break seen;
            }
            tokio::time::sleep(Duration::from_millis(1)).await;
        };
        let mut writes = redis::pipe();
        let outcome = match earlier {
            Some(earlier) => self.outcome(&earlier),
            None if stock < self.record.quantity => Outcome::SoldOut,
            None => {
                writes.decr(&self.stock_key, self.record.quantity);
                self.add_order(&mut writes);
                Outcome::Held
            }
        };
        writes.cmd("EVALSHA").arg((unlock_sha, 1, &lock, token));
        writes.exec_async(&mut self.redis).await?;
        Ok(outcome)
    }

    /// Records the order for deducted units, and undoes both where the buyer has one already.
    async fn claim(mut self, mut writes: Pipeline) -> Result<Outcome> {
        self.add_order(writes.atomic());
        let (is_new, entry): (bool, String) = writes.query_async(&mut self.redis).await?;
        if is_new {
            return Ok(Outcome::Held);
        }
        let mut undo = self.put_back();
        undo.xdel(STREAM, &[entry]).ignore().hget(&self.buyers_key, self.record.buyer);
        let (earlier,): (String,) = undo.query_async(&mut self.redis).await?;
        Ok(self.outcome(&earlier))
    }

    fn add_order(&self, writes: &mut Pipeline) {
        writes.hset_nx(&self.buyers_key, self.record.buyer, self.record.id);
        writes.xadd(STREAM, "*", &[("order", self.record.pack())]);
    }

    fn put_back(&self) -> Pipeline {
        let mut undo = redis::pipe();
        undo.incr(&self.stock_key, self.record.quantity).ignore();
        undo
    }

    fn outcome(&self, buyers_order: &str) -> Outcome {
        if buyers_order == self.record.id { Outcome::Held } else { Outcome::LimitReached }
    }
}
