//! Checks who was served when: nobody passes a waiter, a draw goes by its lots, and a paced queue keeps its pace.

use std::collections::{BTreeMap, HashMap};

use sha2::{Digest, Sha256};

use super::stock::signed_lines;
use super::{Check, Rule, Whole};
use crate::catalog::{FIRST_DROP, Mode, mode, nth_drop};
use crate::history::{Change, Item, Line, Lines, State, Step, View};

pub const CHECKS: &[Check<Whole>] = &[
    Check {
        rule: Rule::OutOfTurn,
        find: passed_over,
        // A queue that the run did not have serves all but its first waiter.
        plant: |whole| {
            let last = *whole.reservations.iter().max_by_key(|view| view.order)?;
            let (lines, units) = (Lines::of(&[Line::of_sale(nth_drop(20_001), 1)]), whole.catalog.drop_units as u32);
            for (state, places) in [(State::Queued, 0..=units), (State::Held, 1..=units), (State::Rejected, 0..=0)] {
                places.for_each(|place| whole.append(View { order: last.order + 1 + place, state, lines, ..last }));
            }
            Some(())
        },
    },
    Check {
        rule: Rule::OutOfTurn,
        find: passed_over,
        plant: |whole| {
            whole.steps_mut().find(|step| is_served(step, Mode::Draw))?;
            whole.feed.retain(|event| !matches!(event.change, Change::Drawn { .. }));
            Some(())
        },
    },
    Check {
        rule: Rule::TooFast,
        find: too_fast,
        plant: |whole| {
            whole.catalog.admit_per_second = 1;
            whole.steps_mut().for_each(|step| step.micros = 0);
            Some(())
        },
    },
];

/// A request that may wait has one line.
fn drop_waited_for(step: &Step) -> Option<Line> {
    Some(step.view.lines.0[0]).filter(|line| line.is_in_sale && line.item >= FIRST_DROP)
}

fn is_served(step: &Step, wanted: Mode) -> bool {
    let sale = drop_waited_for(step).and_then(Line::sale);
    (step.view.state, step.cause) == (State::Held, None) && sale.is_some_and(|sale| mode(sale) == wanted)
}

/// The events of one transaction come in no order of turns, and have one time.
#[derive(Clone, Copy)]
struct Moment {
    position: usize,
    micros: i64,
}

struct Waiter {
    order: u32,
    joined: Moment,
    left: Option<Moment>,
    /// One who is ahead may be served later, as when its row was locked, so long as a unit is kept for it.
    took_the_last: bool,
}

/// What has become of each item in its sale.
#[derive(Default)]
struct Supplies {
    held: HashMap<Item, i64>,
    paid: HashMap<Item, i64>,
    /// When all was paid for. The waiters are rejected then, though their events may come later.
    sellouts: HashMap<Item, Vec<Moment>>,
}

impl Supplies {
    fn advance(&mut self, whole: &Whole, before: Option<&View>, after: &View, now: Moment) {
        for (state, Line { item, units, .. }, sign) in
            signed_lines(before, after).filter(|(_, line, _)| line.is_in_sale)
        {
            let counts = if state == State::Held { &mut self.held } else { &mut self.paid };
            let count = counts.entry(item).or_default();
            *count += sign * units.kept();
            if (sign, state) == (1, State::Confirmed) && *count >= whole.catalog.sale_units(item) {
                self.sellouts.entry(item).or_default().push(now);
            }
        }
    }

    fn is_all_taken(&self, whole: &Whole, item: Item) -> bool {
        [&self.held, &self.paid].iter().filter_map(|counts| counts.get(&item)).sum::<i64>()
            >= whole.catalog.sale_units(item)
    }

    fn sellout_since(&self, item: Item, joined: Moment) -> Option<Moment> {
        self.sellouts.get(&item)?.iter().copied().find(|moment| moment.position > joined.position)
    }
}

fn passed_over(whole: &Whole) -> Option<String> {
    let mut queues: BTreeMap<Item, HashMap<u32, Waiter>> = BTreeMap::new();
    let mut draws: HashMap<Item, (usize, &str)> = HashMap::new();
    let mut supplies = Supplies::default();
    for (event, before) in whole.replay() {
        match &event.change {
            Change::Drawn { sale, seed } => drop(draws.insert(*sale, (event.position, seed))),
            Change::Reservation(step @ Step { view, micros, .. }) => {
                let now = Moment { position: event.position, micros: *micros };
                supplies.advance(whole, before, view, now);
                let Some(line) = drop_waited_for(step) else { continue };
                if before.is_some_and(|view| view.state != State::Queued) {
                    continue;
                }
                // One that is held at once has joined and left.
                let newcomer = Waiter { order: view.order, joined: now, left: None, took_the_last: false };
                let waiter = queues.entry(line.item).or_default().entry(view.order).or_insert(newcomer);
                waiter.took_the_last = view.state == State::Held && supplies.is_all_taken(whole, line.item);
                waiter.left = match view.state {
                    State::Queued => None,
                    State::Rejected => supplies.sellout_since(line.item, waiter.joined).or(Some(now)),
                    _ => Some(now),
                };
                if view.state == State::Held
                    && line.sale().is_some_and(|sale| mode(sale) == Mode::Draw && !draws.contains_key(&sale))
                {
                    return Some(format!("order-{} was served before its draw", view.order));
                }
            }
            _ => {}
        }
    }
    queues.into_iter().find_map(|(item, waiters)| {
        let (drawn_at, seed) =
            Line::of_sale(item, 1).sale().and_then(|sale| draws.get(&sale).copied()).unwrap_or_default();
        let mut waiters: Vec<Waiter> = waiters.into_values().collect();
        waiters.sort_by_cached_key(|waiter| match waiter.joined.position {
            position if position < drawn_at => (0, Sha256::digest(format!("{seed}:order-{}", waiter.order)).into()),
            position => (position, [0; 32]),
        });
        first_to_pass(&waiters, drawn_at)
    })
}

/// The waiters are in the order of their turns.
fn first_to_pass(waiters: &[Waiter], drawn_at: usize) -> Option<String> {
    let is_one_batch = |a: &Waiter, b: &Waiter| a.joined.position > drawn_at && a.joined.micros == b.joined.micros;
    let mut last_to_leave: Option<(u32, Moment)> = None;
    for batch in waiters.chunk_by(is_one_batch) {
        if let Some((ahead, left)) = last_to_leave {
            let is_early = |served: Moment| served.position < left.position && served.micros != left.micros;
            if let Some(waiter) = batch.iter().find(|waiter| waiter.took_the_last && waiter.left.is_some_and(is_early))
            {
                let (order, until) = (waiter.order, left.position);
                return Some(format!("order-{order} was served while order-{ahead} was ahead, until event {until}"));
            }
        }
        let leavers = batch.iter().filter_map(|waiter| Some((waiter.order, waiter.left?)));
        last_to_leave = leavers.chain(last_to_leave).max_by_key(|(_, left)| left.position);
    }
    None
}

/// Each hold uses up its part of a second, and at most a second that went unused can be made up.
fn too_fast(whole: &Whole) -> Option<String> {
    let (second, mut sales) = (1_000_000, HashMap::<Item, (i64, i64)>::new());
    for event in &whole.feed {
        let Change::Reservation(step) = &event.change else { continue };
        if is_served(step, Mode::Paced) {
            let (last, used_until) = sales.entry(step.view.lines.0[0].sale()?).or_insert((i64::MAX, 0));
            let has_clock_gone_back = step.micros < *last - second;
            let from = if has_clock_gone_back { i64::MIN } else { *used_until };
            (*last, *used_until) =
                (step.micros, from.max(step.micros - second) + second / whole.catalog.admit_per_second);
            if *used_until > step.micros {
                return Some(format!("order-{} was served too soon, at event {}", step.view.order, event.position));
            }
        }
    }
    None
}
