//! Plays the crowd against a queue or a draw: everyone enters, and then waits for an outcome.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, TimeDelta, Utc};

use super::api::Api;
use super::buying::Reservation;
use super::crowd::{self, Buyer, Habit};
use super::plan::Plan;
use super::play::{HOLD_SECONDS, Seller, wait_for_expiries};
use super::stage::{Granted, Record, Stage, Step};
use super::turns::{Ending, Turn, Turns};
use super::{Mode, drawing};

/// The longest queue that Earmark keeps.
pub const MAX_BUYERS: u32 = 1_000_000;
/// Who acts on a hold has this long, so that the queue alone decides who wins, however slow the machine.
const AMPLE_SECONDS: u64 = 3600;
/// How long the whole queue may stand still.
const TIMEOUT: Duration = Duration::from_secs(45);

#[derive(Clone)]
struct Entry {
    id: String,
    buyer: Buyer,
    /// A position counts from the head, which moves. So it orders only those who entered at the same moment.
    entered_at: DateTime<Utc>,
    position: Option<u64>,
}

struct Game {
    api: Arc<Api>,
    stage: Stage,
    is_drawn: bool,
    outcomes: AtomicU64,
}

pub async fn play(api: Arc<Api>, plan: &Plan, mode: Mode) -> Result<Record> {
    let is_drawn = mode == Mode::Draw;
    let game = Arc::new(Game { api, stage: Stage::new(plan), is_drawn, outcomes: AtomicU64::new(0) });
    let (api, stage) = (&game.api, &game.stage);
    let seed_hash = if is_drawn { Some(drawing::announce(api, plan).await?) } else { None };

    let entering = game.clone();
    let rush = stage.each(plan.crowd.everyone(), "buyers", move |buyer| entering.clone().enter(buyer));
    let mut queue: Vec<Entry> = stage.time_rush(rush).await?.into_iter().flatten().collect();
    match seed_hash {
        None => queue.sort_by_key(|entry| (entry.entered_at, entry.position)),
        Some(seed_hash) => {
            let ids: Vec<&str> = queue.iter().map(|entry| &*entry.id).collect();
            let ranks: HashMap<String, i64> = drawing::draw_and_check(api, plan, &seed_hash, &ids).await?;
            queue.sort_by_cached_key(|entry| ranks[&entry.id]);
        }
    }

    // In the order of the queue, so that those who wait never keep a connection from those ahead.
    let waiting = game.clone();
    let turns = stage.each(queue, "outcomes", move |entry| waiting.clone().take_turn(entry)).await?;
    wait_for_expiries(stage, &**api).await?;
    let paid = turns.iter().filter(|turn| turn.ending == Ending::Paid).map(|turn| turn.buyer).collect();
    Ok(Record { paid, turns: Some(Turns::of(&turns)), ..stage.take_record() })
}

fn hold_seconds(buyer: Buyer) -> u64 {
    if buyer.pays || buyer.lets_go() { AMPLE_SECONDS } else { HOLD_SECONDS }
}

impl Game {
    async fn enter(self: Arc<Self>, buyer: Buyer) -> Result<Vec<Entry>> {
        let (name, mut entries) = (crowd::name(buyer.number), Vec::new());
        for id in buyer.orders(1) {
            let request = || self.api.enter(&id, &name, hold_seconds(buyer), false);
            if let Some(Granted { body, is_first_answer }) = self.stage.ask(buyer.habit, Step::Enter, request).await? {
                ensure!(
                    body.is_queued() || !is_first_answer,
                    "{name} was not put in the queue, but is {:?}",
                    body.state
                );
                let position = body.position.filter(|_| is_first_answer);
                entries.push(Entry { id, buyer, entered_at: body.created_at, position });
            }
        }
        ensure!(!entries.is_empty(), "{name} was refused a place in the queue");
        Ok(entries)
    }

    async fn take_turn(self: Arc<Self>, entry: Entry) -> Result<Turn> {
        let (Entry { id, buyer, position, .. }, Self { api, stage, .. }) = (entry, &*self);
        let status = self.outcome(&id).await?;
        let ending = if status.state == "rejected" {
            Ending::Rejected { all_was_sold: status.reason.as_deref() == Some("sold_out") }
        } else if buyer.pays && stage.ask(buyer.habit, Step::Confirm, || api.confirm(&id)).await?.is_some() {
            Ending::Paid
        } else if buyer.lets_go() && stage.ask(buyer.habit, Step::Release, || api.release(&id)).await?.is_some() {
            Ending::LetGo
        } else {
            Ending::Expired
        };
        let served_at = status.expires_at.map(|deadline| deadline - TimeDelta::seconds(hold_seconds(buyer) as i64));
        Ok(Turn { buyer: buyer.number, has_known_place: self.is_drawn || position.is_some(), served_at, ending })
    }

    async fn outcome(&self, id: &str) -> Result<Reservation> {
        let (mut outcomes, mut moved_at) = (self.outcomes.load(Ordering::Relaxed), Instant::now());
        loop {
            let answer = self.stage.ask(Habit::AsksOnce, Step::Poll, || self.api.long_poll(id)).await?;
            let status = answer.context("a long poll was refused")?.body;
            if !status.is_queued() {
                self.outcomes.fetch_add(1, Ordering::Relaxed);
                return Ok(status);
            }
            let so_far = self.outcomes.load(Ordering::Relaxed);
            if so_far != outcomes {
                (outcomes, moved_at) = (so_far, Instant::now());
            }
            ensure!(moved_at.elapsed() < TIMEOUT, "the queue stands still: are the server's workers running?");
        }
    }
}
