//! How a crowd's requests are sent: so many at once, as each buyer's habit has it, and again where
//! the seller asks for that.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::crowd::Habit;
use super::plan::{Figures, Plan};
use super::turns::Turns;

/// How long a buyer goes on sending one request.
const RETRY_TIMEOUT: Duration = Duration::from_secs(60);
const INTERRUPTED: &str = "the demo was interrupted";

pub enum Answer<T = ()> {
    Done(T),
    Replayed(T),
    /// A final no, with its code.
    Refused(&'static str),
    /// The same request is to be sent again after the pause.
    Later(&'static str, Duration),
}

pub struct Granted<T> {
    pub body: T,
    /// False where only replays came back.
    pub is_first_answer: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Reserve,
    Enter,
    Poll,
    Confirm,
    Release,
}

#[derive(Default)]
pub struct Record {
    pub reserves: BTreeMap<&'static str, u64>,
    pub confirms: BTreeMap<&'static str, u64>,
    /// The buyer of each unit that was paid for, in the order of the queue, or else of the answers.
    pub paid: Vec<u32>,
    /// Without a queue: the holds that were granted and never became a purchase.
    pub unpaid: u64,
    pub turns: Option<Turns>,
    /// Of each request of the opening rush, sorted. What follows is mostly waiting, and is not timed.
    pub latencies_micros: Vec<u32>,
    pub rush: Duration,
    pub figures: Figures,
}

pub struct Stage {
    lanes: usize,
    connections: Semaphore,
    /// Heeded between writes and never during one, so that nothing is written after the shop has gone.
    stop: CancellationToken,
    record: Mutex<Record>,
}

impl Stage {
    pub fn new(plan: &Plan) -> Self {
        let (lanes, stop) = (plan.connections, plan.interrupt.child_token());
        Self { lanes, connections: Semaphore::new(lanes), stop, record: Mutex::default() }
    }

    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take_record(&self) -> Record {
        std::mem::take(&mut *self.record())
    }

    pub async fn time_rush<T>(&self, rush: impl Future<Output = Result<T>>) -> Result<T> {
        let started = Instant::now();
        let result = rush.await?;
        let mut record = self.record();
        record.rush = started.elapsed();
        record.latencies_micros.sort_unstable();
        Ok(result)
    }

    /// Starts the visits in order, as many at once as there are connections. Answers in that order too.
    pub async fn each<T, R, F>(
        &self,
        visitors: Vec<T>,
        who: &'static str,
        visit: impl Fn(T) -> F + Send + Sync + 'static,
    ) -> Result<Vec<R>>
    where
        T: Clone + Send + Sync + 'static,
        R: Send + 'static,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        let bar = ProgressBar::new(visitors.len() as u64)
            .with_style(ProgressStyle::with_template("  {bar:40} {human_pos} of {human_len} {msg} ({elapsed})")?)
            .with_message(who)
            .with_finish(ProgressFinish::AndClear);
        let shared = Arc::new((visitors, AtomicUsize::new(0), visit));
        let mut lanes = JoinSet::new();
        for _ in 0..self.lanes {
            let (shared, bar) = (shared.clone(), bar.clone());
            lanes.spawn(async move {
                let ((visitors, next, visit), mut results) = (&*shared, Vec::new());
                loop {
                    let index = next.fetch_add(1, Ordering::Relaxed);
                    let Some(visitor) = visitors.get(index) else { return anyhow::Ok(results) };
                    results.push((index, visit(visitor.clone()).await?));
                    bar.inc(1);
                }
            });
        }
        let (mut results, mut first_error) = (Vec::new(), None);
        while let Some(lane) = lanes.join_next().await {
            match lane? {
                Ok(more) => results.extend(more),
                Err(error) => {
                    first_error.get_or_insert(error);
                    self.stop.cancel();
                }
            }
        }
        results.sort_unstable_by_key(|(index, _)| *index);
        first_error.map_or_else(|| Ok(results.into_iter().map(|(_, result)| result).collect()), Err)
    }

    /// None where every copy of the request was refused.
    pub async fn ask<T, F: Future<Output = Result<Answer<T>>>>(
        &self,
        habit: Habit,
        step: Step,
        request: impl Fn() -> F,
    ) -> Result<Option<Granted<T>>> {
        let (first, second) = match habit {
            Habit::AsksOnce | Habit::TriesForTwo => (self.send(step, &request).await?, None),
            Habit::Retries => (self.send(step, &request).await?, self.send(step, &request).await?),
            Habit::DoubleClicks => {
                let (first, second) = tokio::join!(self.send(step, &request), self.send(step, &request));
                (first?, second?)
            }
        };
        Ok(first.into_iter().chain(second).max_by_key(|granted| granted.is_first_answer))
    }

    async fn send<T, F: Future<Output = Result<Answer<T>>>>(
        &self,
        step: Step,
        request: &impl Fn() -> F,
    ) -> Result<Option<Granted<T>>> {
        let first_try = Instant::now();
        loop {
            let connection = self.connections.acquire().await?;
            let started = Instant::now();
            let answer = match step {
                _ if self.stop.is_cancelled() => bail!(INTERRUPTED),
                Step::Poll => self.stop.run_until_cancelled(request()).await.context(INTERRUPTED)??,
                _ => request().await?,
            };
            self.note(step, &answer, started.elapsed());
            drop(connection);
            let pause = match answer {
                Answer::Done(body) => return Ok(Some(Granted { body, is_first_answer: true })),
                Answer::Replayed(body) => return Ok(Some(Granted { body, is_first_answer: false })),
                Answer::Refused(_) => return Ok(None),
                Answer::Later(outcome, _) if first_try.elapsed() > RETRY_TIMEOUT => {
                    bail!("a buyer gave up after {} seconds; the last outcome: {outcome}", RETRY_TIMEOUT.as_secs())
                }
                Answer::Later(_, pause) => pause,
            };
            // Spread out, so that those who were turned away together do not return together.
            self.pause(pause.mul_f64(rand::random_range(1.0..1.5))).await?;
        }
    }

    fn note<T>(&self, step: Step, answer: &Answer<T>, latency: Duration) {
        let record = &mut *self.record();
        if record.rush.is_zero() {
            record.latencies_micros.push(latency.as_micros().try_into().unwrap_or(u32::MAX));
        }
        let (counts, done) = match step {
            Step::Reserve => (&mut record.reserves, "held"),
            Step::Enter => (&mut record.reserves, "queued"),
            Step::Confirm => (&mut record.confirms, "confirmed"),
            Step::Poll | Step::Release => return,
        };
        let outcome = match *answer {
            Answer::Done(_) => done,
            Answer::Replayed(_) => "replayed",
            Answer::Refused(code) | Answer::Later(code, _) => code,
        };
        *counts.entry(outcome).or_default() += 1;
    }

    pub async fn pause(&self, length: Duration) -> Result<()> {
        self.stop.run_until_cancelled(tokio::time::sleep(length)).await.context(INTERRUPTED)
    }
}
