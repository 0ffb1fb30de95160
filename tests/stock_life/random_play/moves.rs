//! Draws calls, in the names that SQL gives them. Few names and few units make the rules collide.

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::model::Model;

pub type Move = (&'static str, Value);

const SETUP_STEPS: usize = 14;
const SKUS: [&str; 3] = ["A", "B", "C"];
const LOCATIONS: [&str; 3] = ["main", "east", "west"];
const BUYERS: [&str; 3] = ["ann", "bo", "cy"];

pub struct Dice {
    rng: StdRng,
    played: Vec<Move>,
    started: DateTime<Utc>,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { rng: StdRng::seed_from_u64(seed), played: Vec::new(), started: Utc::now().trunc_subsecs(0) }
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

    fn name(&mut self, names: &[&'static str]) -> &'static str {
        if self.chance(2) { "unknown" } else { self.pick(names).unwrap() }
    }

    fn location(&mut self, percent: i64) -> Option<&'static str> {
        self.chance(percent).then(|| self.name(&LOCATIONS))
    }

    /// One of the latest few sales, or the next new one.
    fn sale(&mut self, model: &Model, new_percent: i64) -> String {
        let back = if self.chance(new_percent) { 0 } else { self.pick(&[1, 1, 1, 2, 2, 3]).unwrap() };
        format!("sale-{}", model.sales.len().saturating_sub(back))
    }

    /// Mostly an order in one of these states.
    pub fn order(&mut self, model: &Model, states: &[&str]) -> Option<String> {
        let any = states.len() > 1 && self.chance(12);
        let orders = model.orders.iter().filter(|(_, order)| any || states.contains(&order.state));
        let ids: Vec<_> = orders.map(|(id, _)| id.clone()).collect();
        self.pick(&ids[ids.len().saturating_sub(6)..])
    }

    fn lines(&mut self, skus: &[String]) -> Value {
        let count = self.pick(&[1, 1, 1, 2, 2, 3]).unwrap();
        let line = |_| {
            let sku = self.pick(skus).filter(|_| self.chance(95)).unwrap_or_else(|| self.name(&SKUS).into());
            json!({"sku": sku, "location": self.location(20), "quantity": self.pick(&[1, 1, 1, 2, 3, 6])})
        };
        (0..count).map(line).collect()
    }

    fn as_of(&mut self, model: &Model) -> Option<String> {
        self.pick(&model.times[model.times.len().saturating_sub(25)..]).filter(|_| self.chance(50))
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
        let step = model.times.len();
        let (function, mut args) = match step {
            0..3 => ("put_item", json!({"sku": SKUS[step]})),
            3..5 => ("put_location", json!({"location": LOCATIONS[step - 2], "priority": 100})),
            5..SETUP_STEPS => ("adjust", json!({"sku": SKUS[step % 3], "location": self.location(70), "delta": 7})),
            _ => match self.number(0, 99) {
                0..19 => self.stock_move(model),
                19..22 => match model.blocked.first() {
                    Some(buyer) => ("unblock_buyer", json!({"buyer": buyer})),
                    None => ("block_buyer", json!({"buyer": self.pick(&BUYERS)})),
                },
                22..33 => self.sale_move(model),
                _ => self.order_move(model),
            },
        };
        if ["adjust", "adjust_many", "transfer", "count", "fulfill", "refund", "take_return"].contains(&function) {
            let used = if self.chance(4) { self.number(0, step as i64) } else { step as i64 };
            (args["key"], args["reason"]) = (json!(format!("key-{used}")), json!(format!("step {step}")));
        } else if function == "amend" && step.is_multiple_of(2) {
            args["key"] = json!(format!("key-{step}"));
        }
        self.played.push((function, args.clone()));
        (function, args)
    }

    fn stock_move(&mut self, model: &Model) -> Move {
        let (sku, location) = (self.name(&SKUS), self.location(60));
        let delta = |dice: &mut Self| dice.pick(&[-6, -3, -1, 2, 5, 8, 12]);
        match self.number(0, 21) {
            0 => ("put_item", json!({"sku": self.pick(&SKUS), "stopped": self.chance(30)})),
            1 => ("put_location", json!({"location": self.pick(&LOCATIONS), "priority": self.number(99, 101)})),
            2..11 => {
                ("adjust", json!({"sku": sku, "location": location, "delta": delta(self), "force": self.chance(50)}))
            }
            11..13 => {
                let change = |_| json!({"sku": self.name(&SKUS), "location": self.location(50), "delta": delta(self)});
                let changes: Value = (0..3).map(change).collect();
                ("adjust_many", json!({"adjustments": changes, "force": self.chance(40)}))
            }
            13..15 => {
                let from = self.number(0, 2) as usize;
                let to = self.name(&[LOCATIONS[(from + 1) % 3], LOCATIONS[(from + 2) % 3]]);
                let units = self.number(1, 4);
                (
                    "transfer",
                    json!({"sku": sku, "quantity": units, "from_location": LOCATIONS[from], "to_location": to}),
                )
            }
            15..20 => {
                let shelf = model.shelves.get(&(sku.into(), location.unwrap_or("main").into()));
                let expected = shelf.filter(|_| self.chance(40)).map(|shelf| shelf.on_hand + self.number(0, 3) / 3);
                let (on_hand, as_of) = (self.number(0, 9), self.as_of(model));
                (
                    "count",
                    json!({"sku": sku, "location": location, "on_hand": on_hand,
                           "expected_on_hand": expected, "as_of": as_of}),
                )
            }
            _ => {
                let locations = SKUS.map(|_| self.pick(&LOCATIONS));
                let on_hand = SKUS.map(|_| self.number(0, 20));
                (
                    "import_counts",
                    json!({"skus": SKUS, "locations": locations, "on_hand": on_hand, "as_of": self.as_of(model)}),
                )
            }
        }
    }

    fn sale_move(&mut self, model: &Model) -> Move {
        let mut args = json!({"sale": self.sale(model, 30)});
        match self.number(0, 11) {
            0 => return ("pause_sale", args),
            1..3 => return ("resume_sale", args),
            3 => return ("end_sale", args),
            _ => {}
        }
        let mut items = Vec::new();
        for sku in SKUS {
            let mut item = json!({"sku": sku, "location": self.location(20), "quantity": self.number(0, 9)});
            if self.chance(25) {
                item["limit_per_buyer"] = json!(self.pick(&[None, Some(1), Some(3)]));
            }
            items.extend(self.chance(55).then_some(item));
        }
        let starts_at = self.chance(25).then_some("2999-01-01T00:00:00Z");
        for (field, percent, value) in [
            ("items", if items.is_empty() { 0 } else { 90 }, json!(items)),
            ("limit_per_buyer", 85, json!(self.pick(&[None, None, Some(2), Some(4), Some(7)]))),
            ("starts_at", 35, json!(starts_at)),
            ("ends_at", 12, json!("2001-01-01T00:00:00Z")),
        ] {
            if self.chance(percent) {
                args[field] = value;
            }
        }
        if model.sales.get(args["sale"].as_str().unwrap()).is_some_and(|sale| sale.ended) && self.chance(60) {
            args["ends_at"] = Value::Null;
        }
        ("put_sale", args)
    }

    fn order_move(&mut self, model: &Model) -> Move {
        let skus_of = |sale: &Option<String>| match sale.as_ref().and_then(|sale| model.sales.get(sale)) {
            Some(sale) => sale.item_limits.keys().cloned().collect(),
            None => SKUS.map(String::from).to_vec(),
        };
        let (function, states): (_, &[&str]) = match self.number(0, 66) {
            0..26 => {
                let step = model.times.len();
                let used = self.order(model, &["held", "confirmed"]).filter(|_| self.chance(4));
                let sale = Some(self.sale(model, 3)).filter(|_| self.chance(65));
                let (id, buyer) = (used.unwrap_or(format!("order-{step:04}")), self.pick(&BUYERS));
                let lines = self.lines(&skus_of(&sale));
                return (
                    "reserve",
                    json!({"id": id, "buyer": buyer, "sale": sale, "lines": lines, "metadata": {"step": step}}),
                );
            }
            26 => {
                let sale = Some(self.sale(model, 5)).filter(|_| self.chance(50));
                return ("release_all", json!({"sale": sale, "buyer": self.pick(&BUYERS).filter(|_| self.chance(80))}));
            }
            27..37 => ("confirm", &["held", "expired"]),
            37..40 => ("release", &["held", "expired"]),
            40..42 => ("extend", &["held", "held"]),
            42..50 => ("amend", &["held", "held"]),
            50..57 => ("fulfill", &["confirmed", "confirmed"]),
            57..63 => ("refund", &["confirmed", "confirmed"]),
            _ => ("take_return", &["confirmed", "confirmed"]),
        };
        let id = self.order(model, states).unwrap_or("unknown".into());
        let order = model.orders.get(&id).cloned().unwrap_or_default();
        let version = Some((order.history.len() as i64 + self.number(-2, 1)).max(1)).filter(|_| self.chance(25));
        let own: Vec<_> = order.lines.iter().map(|line| line.place.0.clone()).collect();
        let sku = self.pick(&own).unwrap_or("A".into());
        let part = json!([{"sku": sku, "location": self.location(15), "quantity": self.number(1, 2)}]);
        let several = self.lines(&own);
        let part = self.pick(&[Value::Null, part.clone(), part, several]);
        let args = match function {
            "confirm" => {
                let payment = Some(format!("pay-{}", self.number(0, 40))).filter(|_| self.chance(80));
                json!({"id": id, "payment": payment, "allow_late": self.chance(85), "expected_version": version})
            }
            "release" => json!({"id": id}),
            "extend" => {
                json!({"id": id, "expires_at": (self.started + TimeDelta::days(self.number(1, 3))).to_rfc3339()})
            }
            "amend" => json!({"id": id, "lines": self.lines(&skus_of(&order.sale)), "expected_version": version}),
            "fulfill" => json!({"id": id, "lines": part, "location": self.location(30)}),
            "refund" => json!({"id": id, "lines": part, "restock": self.chance(70), "restore_limit": self.chance(50)}),
            _ => json!({"id": id, "lines": part, "location": self.location(30), "restock": self.chance(80)}),
        };
        (function, args)
    }
}
