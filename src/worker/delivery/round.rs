//! Sends a stretch of events: those of one subject in order, different subjects side by side.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use chrono::Utc;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::sink::{Event, Failure, Fault, Message, Outcome, Sink};
use crate::store::delivery::{Attempt, Endpoint, Failed, Parked, Report, Stored, Stretch, TEST_POSITION};
use crate::store::time::Time;

const MAX_BATCH_BYTES: usize = 1 << 20;
/// A round ends early after this many failures in a row, and leaves the rest to the breaker.
const MAX_FAILURES_IN_A_ROW: u32 = 5;

pub struct Limits<'a> {
    pub last_start: Instant,
    pub timeout: Duration,
    pub stop: &'a CancellationToken,
}

pub struct Round {
    /// The retries, then the wanted events of the feed, each by position.
    events: Vec<Event>,
    schedule: Schedule,
    /// The stretch of the feed that was read: after the first position, through the second.
    read: (i64, i64),
    concurrency: usize,
    probing: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Lane {
    Free,
    Sending,
    /// An earlier event of the subject has failed or still waits, so nothing more may go.
    Blocked,
}

/// Which events may go next. It names them by their index in `Round::events`.
struct Schedule {
    unsent: VecDeque<usize>,
    lane_of: Vec<usize>,
    /// One for each subject, and a last one, always blocked, for the events that may not go at all.
    lanes: Vec<Lane>,
    batch_size: usize,
}

impl Round {
    /// Takes the endpoint's retries.
    pub fn new(endpoint: &mut Endpoint, feed: Stretch) -> serde_json::Result<Self> {
        let read = (endpoint.position, feed.through);
        let parse = |stored: Vec<Stored>| stored.into_iter().map(Event::try_from).collect::<Result<Vec<_>, _>>();
        let (mut events, mut fresh) = (parse(std::mem::take(&mut endpoint.retries))?, parse(feed.events)?);

        // An event that has failed before says less about the endpoint, so a probe prefers a new one.
        if endpoint.probing
            && let Some(retry) = events.first().filter(|retry| retry.position != TEST_POSITION)
            && fresh.iter().any(|event| event.subject != retry.subject && !endpoint.blocked.contains(&event.subject))
        {
            endpoint.blocked.extend(events.drain(..).map(|retry| retry.subject));
        }
        events.append(&mut fresh);

        let mut subjects: HashMap<&str, usize> = HashMap::new();
        let lane_of = events.iter().enumerate().map(|(index, event)| {
            let must_wait = event.position > read.0 && endpoint.blocked.contains(&event.subject);
            if must_wait { events.len() } else { *subjects.entry(&event.subject).or_insert(index) }
        });
        let schedule = Schedule {
            unsent: (0..events.len()).collect(),
            lane_of: lane_of.collect(),
            lanes: [vec![Lane::Free; events.len()], vec![Lane::Blocked]].concat(),
            batch_size: endpoint.batch_size.filter(|_| !endpoint.probing).unwrap_or(1),
        };
        Ok(Self { events, schedule, read, concurrency: endpoint.concurrency, probing: endpoint.probing })
    }

    /// A few failures end a round, so retries that keep failing would leave no turn to the other subjects.
    pub fn put_retries_last(&mut self) {
        let retries = self.events.partition_point(|event| event.position <= self.read.0);
        let Schedule { unsent, lane_of, .. } = &mut self.schedule;
        unsent.make_contiguous().sort_by_key(|&index| lane_of[index] < retries);
    }

    pub async fn run(mut self, sink: &impl Sink, limits: &Limits<'_>) -> Report {
        let mut report = Report::default();
        let mut results: Vec<Option<Result<(), String>>> = vec![None; self.events.len()];
        let (mut requests_left, mut failures_in_a_row) = (if self.probing { 1 } else { usize::MAX }, 0);
        let mut under_way = FuturesUnordered::new();
        loop {
            while requests_left > 0
                && under_way.len() < self.concurrency
                && Instant::now() < limits.last_start
                && !limits.stop.is_cancelled()
                && let Some(indexes) = self.schedule.take(&self.events)
            {
                requests_left -= 1;
                under_way.push(attempt(sink, &self.events, indexes, limits.timeout));
            }
            let Some((indexes, attempt, fault)) = under_way.next().await else { break };

            for &index in &indexes {
                self.schedule.lanes[self.schedule.lane_of[index]] =
                    if fault.is_some() { Lane::Blocked } else { Lane::Free };
                results[index] = Some(attempt.error.clone().map_or(Ok(()), Err));
            }
            match fault {
                None => (report.any_delivered, failures_in_a_row) = (true, 0),
                Some(Fault::Rejected | Fault::TooLarge) => report.any_rejected = true,
                Some(fault) => {
                    failures_in_a_row += 1;
                    report.strikes += u32::from(self.events[indexes[0]].attempts == 0);
                    report.gone |= fault == Fault::Gone;
                    report.overflow |= fault == Fault::Overflow;
                    if let Fault::Busy(pause) = fault {
                        report.pause_seconds = report.pause_seconds.max(Some(pause.as_secs()));
                    }
                    if fault != Fault::Failed || failures_in_a_row >= MAX_FAILURES_IN_A_ROW {
                        requests_left = 0;
                    }
                }
            }
            report.last_error = attempt.error.clone().or(report.last_error.take());
            report.attempts.push(attempt);
        }
        drop(under_way);
        self.account(results, report)
    }

    /// Moves the position past all that was tried, and on up to the first event that only lacked its turn.
    fn account(self, results: Vec<Option<Result<(), String>>>, mut report: Report) -> Report {
        let (after, read_through) = self.read;
        let tried = self.events.iter().zip(&results).filter(|(_, result)| result.is_some());
        let tried_through = tried.map(|(event, _)| event.position).fold(after, i64::max);
        let waiting = self.schedule.unsent.iter().filter(|&&index| {
            self.events[index].position > tried_through
                && self.schedule.lanes[self.schedule.lane_of[index]] != Lane::Blocked
        });
        report.through = waiting.map(|&index| self.events[index].position - 1).fold(read_through, i64::min);

        for (Event { position, subject, body, .. }, result) in self.events.into_iter().zip(results) {
            let is_retry = position <= after;
            let is_over = matches!(result, Some(Ok(()))) || (position == TEST_POSITION && result.is_some());
            if is_over {
                report.settled.extend(is_retry.then_some(position));
                report.sent_ahead = (position > read_through).then_some(position);
                continue;
            }
            if let Some(Err(error)) = result {
                report.failed.push(Failed { position, error });
            }
            if !is_retry && position <= report.through {
                report.parked.push(Parked { position, subject, body });
            }
        }
        report
    }
}

impl Schedule {
    /// The earliest events that may go now, as one message. One that has failed goes alone, so that
    /// it cannot take a batch down with it again.
    fn take(&mut self, events: &[Event]) -> Option<Vec<usize>> {
        let (mut taken, mut bytes, mut at) = (Vec::new(), 0, 0);
        while taken.len() < self.batch_size
            && let Some(&index) = self.unsent.get(at)
        {
            if self.lanes[self.lane_of[index]] != Lane::Free {
                at += 1;
                continue;
            }
            let goes_alone = events[index].attempts > 0 || events[index].position == TEST_POSITION;
            bytes += events[index].body.len() + 1;
            if !taken.is_empty() && (goes_alone || bytes >= MAX_BATCH_BYTES) {
                break;
            }
            taken.extend(self.unsent.remove(at));
            if goes_alone {
                break;
            }
        }
        for &index in &taken {
            self.lanes[self.lane_of[index]] = Lane::Sending;
        }
        (!taken.is_empty()).then_some(taken)
    }
}

async fn attempt(
    sink: &impl Sink,
    events: &[Event],
    indexes: Vec<usize>,
    limit: Duration,
) -> (Vec<usize>, Attempt, Option<Fault>) {
    let message = Message::new(indexes.iter().map(|&index| &events[index]).collect());
    let (at, started) = (Time(Utc::now()), Instant::now());
    let advice = || sink.suspects().map(|suspects| format!(": check {suspects}")).unwrap_or_default();
    let too_slow = |_| Outcome::failed(format!("no answer within {} s{}", limit.as_secs(), advice()));
    let Outcome { status, failure } = timeout(limit, sink.send(&message)).await.unwrap_or_else(too_slow);
    // Postgres cannot store a NUL, and a round that cannot be recorded would be sent for ever.
    let storable = |error: String| error.chars().filter(|c| !c.is_control()).take(300).collect();
    let (fault, error) = failure.map(|Failure { fault, error }| (fault, storable(error))).unzip();
    let (position, ms) = (message.events[0].position, started.elapsed().as_millis());
    let attempt = Attempt { id: message.id, position, events: indexes.len(), at, ms, status, error };
    (indexes, attempt, fault)
}
