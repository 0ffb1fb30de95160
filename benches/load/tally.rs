//! What a crowd was told.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use super::latencies::Latencies;
use super::traffic::Call;
use super::wire::Answer;

/// Seconds of CPU.
#[derive(Clone, Copy)]
pub struct Cpu {
    pub server: f64,
    pub store: f64,
}

pub struct Tally {
    pub started: Instant,
    pub elapsed: Duration,
    /// The order number of every hold answered 201 or 202. A replay appears twice.
    pub held: Vec<u64>,
    /// Confirms, releases, fulfilments and refunds that were granted.
    pub changed: u64,
    pub read: u64,
    pub sold_out: u64,
    pub busy: u64,
    pub errors: u64,
    pub first_error: Option<String>,
    pub latency: Latencies,
    /// Until each `busy`, from the call's first attempt.
    pub busy_latency: Latencies,
    /// What the answers cost, where whoever ran the crowd has measured it.
    pub cpu: Option<Cpu>,
}

impl Tally {
    pub(super) fn new() -> Self {
        Self {
            started: Instant::now(),
            elapsed: Duration::ZERO,
            held: Vec::new(),
            changed: 0,
            read: 0,
            sold_out: 0,
            busy: 0,
            errors: 0,
            first_error: None,
            latency: Latencies::new(),
            busy_latency: Latencies::new(),
            cpu: None,
        }
    }

    pub(super) fn record(&mut self, call: &Call, answer: &Answer, sent: Instant) {
        match (answer, call) {
            (Answer::Granted, Call::Hold(hold)) => self.held.push(hold.order),
            (Answer::Granted, Call::Read(..) | Call::Page(..) | Call::UnknownPage(_)) => self.read += 1,
            (Answer::Granted, _) => self.changed += 1,
            (Answer::SoldOut, _) => self.sold_out += 1,
            (Answer::Busy, _) => {
                self.busy += 1;
                return self.busy_latency.record(sent.elapsed());
            }
            (Answer::Unexpected(text), _) => return self.fail(|| text.clone()),
        }
        self.latency.record(sent.elapsed());
    }

    pub(super) fn fail(&mut self, cause: impl FnOnce() -> String) {
        self.errors += 1;
        self.first_error.get_or_insert_with(cause);
    }

    /// As if the later run had followed this one without a gap.
    pub fn joined(mut self, later: Self) -> Self {
        self.elapsed += later.elapsed;
        self.held.extend(later.held);
        self.changed += later.changed;
        self.read += later.read;
        self.sold_out += later.sold_out;
        self.busy += later.busy;
        self.errors += later.errors;
        self.first_error = self.first_error.or(later.first_error);
        self.latency.add(&later.latency);
        self.busy_latency.add(&later.busy_latency);
        self.cpu = self.cpu.zip(later.cpu).map(|(a, b)| Cpu { server: a.server + b.server, store: a.store + b.store });
        self
    }

    /// Calls that were granted or refused for good. `busy` and errors are not work done.
    pub fn decided(&self) -> u64 {
        self.held.len() as u64 + self.changed + self.read + self.sold_out
    }

    pub fn winners(&self) -> Vec<u64> {
        let mut orders = self.held.clone();
        orders.sort_unstable();
        orders.dedup();
        orders
    }

    pub fn without_errors(self) -> Result<Self> {
        self.check_errors()?;
        ensure!(self.decided() > 0, "no call was decided");
        Ok(self)
    }

    pub fn all_granted(self) -> Result<Self> {
        self.granted_or_busy()?.without_errors()
    }

    /// Allows that every answer was `busy`.
    pub fn granted_or_busy(self) -> Result<Self> {
        self.check_errors()?;
        ensure!(self.sold_out == 0, "{} calls were refused with stock left", self.sold_out);
        Ok(self)
    }

    fn check_errors(&self) -> Result<()> {
        match &self.first_error {
            Some(first) => bail!("{} calls failed, the first with: {first}", self.errors),
            None => Ok(()),
        }
    }
}
