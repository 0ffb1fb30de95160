//! Checks who was served when: nobody passes a waiter, a draw goes by its lots, and a paced queue keeps its pace.

use std::collections::{BTreeMap, HashMap};

use sha2::{Digest, Sha256};

use super::{Check, Rule, Whole};
use crate::catalog::{FIRST_DROP, Mode, mode};
use crate::history::{Change, Item, Line, State, Step, View};

pub const CHECKS: &[Check<Whole>] = &[
    Check {
        rule: Rule::OutOfTurn,
        find: passed_over,
        plant: |whole| {
            // The first whom a queue served is served last.
            let is_it = |change: &Change| matches!(change, Change::Reservation(step) if is_served(step, Mode::Queue));
            let index = whole.feed.iter().position(|event| is_it(&event.change))?;
            let Change::Reservation(Step { view, .. }) = whole.feed[index].change else { return None };
            whole.feed.retain(|event| !matches!(event.change, Change::Reservation(s) if s.view.order == view.order && s.view.version > 1));
            whole.append(view);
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
    was_served: bool,
}

/// When all of an item was paid for. Its waiters are rejected then, though their events may come later.
#[derive(Default)]
struct Sellouts {
    paid: HashMap<Item, i64>,
    moments: HashMap<Item, Vec<Moment>>,
}

impl Sellouts {
    fn advance(&mut self, whole: &Whole, before: Option<&View>, after: &View, now: Moment) {
        let views = before.map(|view| (view, -1)).into_iter().chain([(after, 1)]);
        for (view, sign) in views.filter(|(view, _)| view.state == State::Confirmed) {
            for Line { item, units, .. } in view.lines.iter().filter(|line| line.is_in_sale) {
                let paid = self.paid.entry(item).or_default();
                *paid += sign * i64::from(units.quantity - units.refunded);
                if sign > 0 && *paid >= whole.catalog.sale_units(item) {
                    self.moments.entry(item).or_default().push(now);
                }
            }
        }
    }

    fn first_since(&self, item: Item, joined: Moment) -> Option<Moment> {
        self.moments.get(&item)?.iter().copied().find(|moment| moment.position > joined.position)
    }
}

fn passed_over(whole: &Whole) -> Option<String> {
    let mut queues: BTreeMap<Item, HashMap<u32, Waiter>> = BTreeMap::new();
    let mut draws: HashMap<Item, (usize, &str)> = HashMap::new();
    let mut sellouts = Sellouts::default();
    for (event, before) in whole.replay() {
        match &event.change {
            Change::Drawn { sale, seed } => drop(draws.insert(*sale, (event.position, seed))),
            Change::Reservation(step @ Step { view, micros, .. }) => {
                let now = Moment { position: event.position, micros: *micros };
                sellouts.advance(whole, before, view, now);
                let Some(line) = drop_waited_for(step) else { continue };
                if before.is_some_and(|view| view.state != State::Queued) {
                    continue;
                }
                // One that is held at once has joined and left.
                let newcomer = Waiter { order: view.order, joined: now, left: None, was_served: false };
                let waiter = queues.entry(line.item).or_default().entry(view.order).or_insert(newcomer);
                waiter.was_served = view.state == State::Held;
                waiter.left = match view.state {
                    State::Queued => None,
                    State::Rejected => sellouts.first_since(line.item, waiter.joined).or(Some(now)),
                    _ => Some(now),
                };
                if waiter.was_served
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
            if let Some(waiter) = batch.iter().find(|waiter| waiter.was_served && waiter.left.is_some_and(is_early)) {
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
