//! Plays the crowd against a seller, and records the answers.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Deserialize;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::crowd::{self, Buyer, Crowd, Habit};
use crate::cli::output;

pub const HOLD_SECONDS: u64 = 2;
const LAPSE_PATIENCE: Duration = Duration::from_secs(HOLD_SECONDS + 10);
/// How long a buyer goes on sending one request.
const RETRY_PATIENCE: Duration = Duration::from_secs(60);

pub struct Plan {
    pub crowd: Crowd,
    pub units: u32,
    pub connections: usize,
    pub interrupt: CancellationToken,
}

impl Plan {
    /// The units that a faultless seller sells to this crowd.
    pub fn demand(&self) -> usize {
        self.crowd.payers().take(self.units as usize).count()
    }
}

pub enum Answer {
    Done,
    Replayed,
    /// A final no, with its code.
    Refused(&'static str),
    /// The same request is to be sent again after the pause.
    Later(&'static str, Duration),
}

/// The seller's own account of the sale.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
pub struct Figures {
    pub available: i64,
    pub held: i64,
    pub sold: i64,
}

pub trait Seller: Send + Sync + 'static {
    fn reserve(&self, id: &str, buyer: &str) -> impl Future<Output = Result<Answer>> + Send;
    fn confirm(&self, id: &str) -> impl Future<Output = Result<Answer>> + Send;
    fn figures(&self) -> impl Future<Output = Result<Figures>> + Send;
}

#[derive(Default)]
pub struct Record {
    pub reserves: BTreeMap<&'static str, u64>,
    pub confirms: BTreeMap<&'static str, u64>,
    /// The buyer of each unit that was paid for, in the order of the answers.
    pub paid: Vec<u32>,
    /// Holds that were granted and never became a purchase.
    pub unpaid: u64,
    /// Of each request of the opening rush, sorted. Later rounds are mostly waiting, and are not timed.
    pub latencies_micros: Vec<u32>,
    pub rush: Duration,
    pub figures: Figures,
}

pub async fn play<S: Seller>(seller: Arc<S>, plan: &Plan) -> Result<Record> {
    let game = Arc::new(Game {
        seller,
        connections: Semaphore::new(plan.connections),
        stop: plan.interrupt.child_token(),
        record: Mutex::default(),
    });
    let started = Instant::now();
    game.round(1, plan.crowd.everyone(), plan.connections).await?;
    let (rush, mut latencies_micros) = (started.elapsed(), std::mem::take(&mut game.record().latencies_micros));
    latencies_micros.sort_unstable();

    let mut figures = game.wait_for_lapses().await?;
    for round in 2.. {
        let paid = game.record().paid.clone();
        let missing = plan.demand().saturating_sub(paid.len());
        if missing == 0 {
            break;
        }
        // More come back than there are units, so that these are raced for as well.
        let winners: HashSet<u32> = paid.iter().copied().collect();
        let back = plan.crowd.payers().filter(|buyer| !winners.contains(&buyer.number)).take(3 * missing);
        game.round(round, back.collect(), plan.connections).await?;
        figures = game.wait_for_lapses().await?;
        if game.record().paid.len() == paid.len() {
            break;
        }
    }
    let record = std::mem::take(&mut *game.record());
    Ok(Record { latencies_micros, rush, figures, ..record })
}

struct Game<S> {
    seller: Arc<S>,
    connections: Semaphore,
    /// Heeded between requests and never during one, so that nothing is written after the shop has gone.
    stop: CancellationToken,
    record: Mutex<Record>,
}

#[derive(Clone, Copy)]
enum Request<'a> {
    Reserve { id: &'a str, buyer: &'a str },
    Confirm { id: &'a str },
}

impl<S: Seller> Game<S> {
    fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn check_running(&self) -> Result<()> {
        ensure!(!self.stop.is_cancelled(), "the demo was interrupted");
        Ok(())
    }

    async fn round(self: &Arc<Self>, round: u32, buyers: Vec<Buyer>, connections: usize) -> Result<()> {
        let bar = ProgressBar::new(buyers.len() as u64)
            .with_style(ProgressStyle::with_template("  {bar:40} {human_pos} of {human_len} {msg} ({elapsed})")?)
            .with_message(if round == 1 { "buyers" } else { "buyers who came back" })
            .with_finish(ProgressFinish::AndClear);
        let queue = Arc::new((buyers, AtomicUsize::new(0)));
        let mut lanes = JoinSet::new();
        for _ in 0..connections {
            let (game, queue, bar) = (self.clone(), queue.clone(), bar.clone());
            lanes.spawn(async move {
                while let Some(&buyer) = queue.0.get(queue.1.fetch_add(1, Ordering::Relaxed)) {
                    game.visit(round, buyer).await?;
                    bar.inc(1);
                }
                anyhow::Ok(())
            });
        }
        let mut result = Ok(());
        while let Some(lane) = lanes.join_next().await {
            result = result.and(lane?);
            if result.is_err() {
                self.stop.cancel();
            }
        }
        result
    }

    async fn visit(&self, round: u32, buyer: Buyer) -> Result<()> {
        let name = crowd::name(buyer.number);
        let mut held = Vec::new();
        for attempt in 1..=if buyer.habit == Habit::TriesForTwo { 2 } else { 1 } {
            let id = format!("order-{}-{round}-{attempt}", buyer.number);
            if self.ask(buyer.habit, Request::Reserve { id: &id, buyer: &name }).await? {
                held.push(id);
            }
        }
        for id in &held {
            if buyer.pays && self.ask(buyer.habit, Request::Confirm { id }).await? {
                self.record().paid.push(buyer.number);
            } else {
                self.record().unpaid += 1;
            }
        }
        Ok(())
    }

    /// Whether any copy of the request was granted.
    async fn ask(&self, habit: Habit, request: Request<'_>) -> Result<bool> {
        Ok(match habit {
            Habit::AsksOnce | Habit::TriesForTwo => self.send(request).await?,
            Habit::Retries => self.send(request).await? | self.send(request).await?,
            Habit::DoubleClicks => {
                let (first, second) = tokio::join!(self.send(request), self.send(request));
                first? | second?
            }
        })
    }

    async fn send(&self, request: Request<'_>) -> Result<bool> {
        let first_try = Instant::now();
        loop {
            let connection = self.connections.acquire().await?;
            self.check_running()?;
            let started = Instant::now();
            let answer = match request {
                Request::Reserve { id, buyer } => self.seller.reserve(id, buyer).await?,
                Request::Confirm { id } => self.seller.confirm(id).await?,
            };
            self.note(request, &answer, started.elapsed());
            drop(connection);
            match answer {
                Answer::Done | Answer::Replayed => return Ok(true),
                Answer::Refused(_) => return Ok(false),
                Answer::Later(outcome, _) if first_try.elapsed() > RETRY_PATIENCE => {
                    bail!("a buyer gave up after {} seconds; the last outcome: {outcome}", RETRY_PATIENCE.as_secs())
                }
                // Spread out, so that those who were turned away together do not return together.
                Answer::Later(_, pause) => self.pause(pause.mul_f64(rand::random_range(1.0..1.5))).await,
            }
        }
    }

    fn note(&self, request: Request<'_>, answer: &Answer, latency: Duration) {
        let record = &mut *self.record();
        record.latencies_micros.push(latency.as_micros().try_into().unwrap_or(u32::MAX));
        let (counts, done) = match request {
            Request::Reserve { .. } => (&mut record.reserves, "held"),
            Request::Confirm { .. } => (&mut record.confirms, "confirmed"),
        };
        let outcome = match *answer {
            Answer::Done => done,
            Answer::Replayed => "replayed",
            Answer::Refused(code) | Answer::Later(code, _) => code,
        };
        *counts.entry(outcome).or_default() += 1;
    }

    /// The figures once nothing is held, or as they stand when that is long overdue.
    async fn wait_for_lapses(&self) -> Result<Figures> {
        let (_spinner, started) = (output::progress("unpaid holds are lapsing"), Instant::now());
        loop {
            self.check_running()?;
            let figures = self.seller.figures().await?;
            if figures.held == 0 || started.elapsed() > LAPSE_PATIENCE {
                return Ok(figures);
            }
            self.pause(Duration::from_millis(200)).await;
        }
    }

    async fn pause(&self, length: Duration) {
        self.stop.run_until_cancelled(tokio::time::sleep(length)).await;
    }
}
