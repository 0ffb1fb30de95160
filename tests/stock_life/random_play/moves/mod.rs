//! Draws calls, in the names that SQL gives them. Few names and few units make the rules collide.

mod exchanges;
mod orders;
mod removals;
mod sales;
mod stock;

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::model::Model;

pub type Move = (&'static str, Value);

const SETUP_STEPS: usize = 21;
const CANDIDATES: usize = 8;
const SKUS: [&str; 3] = ["A", "B", "C"];
const KITS: [&str; 2] = ["K", "L"];
const LIMITS: [&str; 2] = ["day", "week"];
/// A sale in which everyone must wait. Only amendments name it, since the model has no waiters.
const QUEUE: &str = "queue";
const LOCATIONS: [&str; 3] = ["main", "east", "west"];
const BUYERS: [&str; 3] = ["ann", "bo", "cy"];

pub struct Dice {
    rng: StdRng,
    played: Vec<Move>,
    /// How far the removals have come.
    stage: usize,
    /// How often each function has had each outcome, and met each special case.
    counts: BTreeMap<(&'static str, &'static str), u32>,
}

/// The sale that many before the next new one.
fn sale_before(model: &Model, back: usize) -> String {
    let numbers = model.sales.keys().filter_map(|name| name.strip_prefix("sale-")?.parse::<usize>().ok());
    format!("sale-{}", numbers.max().map_or(0, |last| last + 1).saturating_sub(back))
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { rng: StdRng::seed_from_u64(seed), played: Vec::new(), stage: 0, counts: BTreeMap::new() }
    }

    pub fn chance(&mut self, percent: i64) -> bool {
        self.number(1, 100) <= percent
    }

    fn number(&mut self, least: i64, most: i64) -> i64 {
        self.rng.random_range(least..=most)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        choices.get(self.rng.random_range(0..choices.len().max(1))).cloned()
    }

    fn name<'a>(&mut self, names: &[&'a str]) -> &'a str {
        if self.chance(2) { "unknown" } else { self.pick(names).unwrap() }
    }

    fn location(&mut self, percent: i64) -> Option<&'static str> {
        self.chance(percent).then(|| self.name(&LOCATIONS))
    }

    /// One of the latest few sales, or the next new one.
    fn sale(&mut self, model: &Model, new_percent: i64) -> String {
        let back = if self.chance(new_percent) { 0 } else { self.pick(&[1, 1, 1, 2, 2, 3]).unwrap() };
        sale_before(model, back)
    }

    /// Mostly an order in one of these states.
    fn order(&mut self, model: &Model, states: &[&str]) -> Option<String> {
        let any = states.len() > 1 && self.chance(12);
        let orders = model.orders.iter().filter(|(_, order)| any || states.contains(&order.state));
        let ids: Vec<_> = orders.map(|(id, _)| id.clone()).collect();
        self.pick(&ids[ids.len().saturating_sub(6)..])
    }

    /// Now and then a hold whose time is up. Those with a code, or in an ended sale, are few and need more chances.
    pub fn overdue(&mut self, model: &Model) -> Option<String> {
        let id = self.order(model, &["held"])?;
        let hold = &model.orders[&id];
        let is_rare = !hold.uses.is_empty() || model.sales.iter().any(|(name, sale)| sale.ended && hold.is_in(name));
        self.chance(if is_rare { 20 } else { 7 }).then_some(id)
    }

    fn earlier_move(&mut self) -> Option<Move> {
        let back = self.pick(&[1, 1, 2, 5, 30]).filter(|_| self.chance(10))?;
        self.played.iter().rev().nth(back - 1).cloned()
    }

    pub fn draw(&mut self, model: &Model) -> Move {
        if let Some((function, mut args)) = self.earlier_move().filter(|_| model.times.len() >= SETUP_STEPS) {
            args.get_mut("lines").and_then(Value::as_array_mut).into_iter().for_each(|lines| lines.reverse());
            return (function, args);
        }
        // Blind dice get little but refusals. So of several calls of one kind, the model's most telling is played.
        let (kind, roll) = (self.number(0, 129), self.number(0, 99));
        let is_blind = self.chance(20) || (!(13..119).contains(&kind) && model.times.len() >= SETUP_STEPS);
        let candidates: Vec<_> =
            (0..if is_blind { 1 } else { CANDIDATES }).map(|_| self.candidate(model, kind, roll)).collect();
        let with_cases = |(function, args): Move| {
            let cases: Vec<_> = model.foresee(function, &args).into_iter().map(|case| (function, case)).collect();
            ((function, args), cases)
        };
        let worth = |case: &(&'static str, &'static str)| {
            if case.1 == "ok" { 60 } else { 100 / (1 + self.counts.get(case).unwrap_or(&0)).pow(2) }
        };
        let judged = candidates.into_iter().map(with_cases);
        let (chosen, cases) = judged.max_by_key(|(_, cases)| cases.iter().map(worth).sum::<u32>()).unwrap();
        cases.into_iter().for_each(|case| *self.counts.entry(case).or_default() += 1);
        self.played.push(chosen.clone());
        chosen
    }

    fn candidate(&mut self, model: &Model, kind: i64, roll: i64) -> Move {
        let step = model.times.len();
        let (function, mut args) = match step {
            0..3 => ("put_item", json!({"sku": SKUS[step]})),
            3..5 => ("put_location", json!({"location": LOCATIONS[step - 2], "priority": 100})),
            5..14 => ("adjust", json!({"sku": SKUS[step % 3], "location": self.location(70), "delta": 20})),
            14..16 => self.put_kit(KITS[step % 2]),
            16..18 => self.put_limit(LIMITS[step % 2]),
            18 => ("put_sale", json!({"sale": QUEUE, "mode": "queue", "items": [{"sku": "A", "quantity": 2}]})),
            19..SETUP_STEPS => self.put_sale(model, sale_before(model, 0)),
            _ => match kind {
                0..13 => self.stock_move(model),
                13..16 => self.kit_move(),
                16..22 if kind == 16 || !model.blocked.is_empty() => match model.blocked.first() {
                    Some(buyer) => ("unblock_buyer", json!({"buyer": buyer})),
                    None => ("block_buyer", json!({"buyer": self.pick(&BUYERS)})),
                },
                22..37 => self.sale_move(model, roll),
                100..112 => self.exchange(model),
                112..119 => self.sale_item_move(model, roll),
                119.. => self.removal_move(model),
                _ => self.order_move(model, roll),
            },
        };
        if ["adjust", "adjust_many", "transfer", "count", "fulfill", "refund", "take_return", "exchange"]
            .contains(&function)
        {
            let used = if self.chance(4) { self.number(0, step as i64) } else { step as i64 };
            (args["key"], args["reason"]) = (json!(format!("key-{used}")), json!(format!("step {step}")));
        } else if matches!(function, "create_codes" | "top_up") || (function == "amend" && step.is_multiple_of(2)) {
            args["key"] = json!(format!("key-{step}"));
        }
        (function, args)
    }
}
