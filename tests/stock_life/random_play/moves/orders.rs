//! Calls about reservations.

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::{BUYERS, Dice, KITS, Move, QUEUE, SKUS};
use crate::stock_life::random_play::model::{Model, Order, Source, list, maybe};

fn hours_on(model: &Model, hours: i64) -> String {
    (model.started + TimeDelta::hours(hours)).to_rfc3339()
}

/// The line that asks for this, in a cart with that sale of its own.
fn line(sku: &str, sale: &Source, own: &Source, location: Option<&str>, quantity: i64) -> Value {
    let mut line = json!({"sku": sku, "location": location, "quantity": quantity});
    if sale != own {
        line["sale"] = json!(sale);
    }
    line
}

fn lines_of(model: &Model, id: &str) -> Vec<Value> {
    let Some(order) = model.orders.get(id) else { return Vec::new() };
    order.cart.iter().map(|it| line(&it.sku, &it.sale, &order.sale, it.location.as_deref(), it.quantity)).collect()
}

impl Dice {
    /// Mostly a sale that may give something.
    fn source(&mut self, model: &Model) -> Source {
        let mut sale = self.sale(model, 2);
        for _ in 0..2 {
            if model.sales.get(&sale).is_none_or(|sale| sale.ended || sale.paused || sale.plans.is_some()) {
                sale = self.sale(model, 2);
            }
        }
        Some(sale).filter(|_| self.chance(72))
    }

    pub(super) fn lines(&mut self, model: &Model, own: &Source, count: usize) -> Vec<Value> {
        let mut lines: Vec<Value> = Vec::new();
        for _ in 0..count {
            let source = if self.chance(if count > 1 { 45 } else { 35 }) { self.source(model) } else { own.clone() };
            let offered: Vec<String> = match source.as_ref().and_then(|sale| model.sales.get(sale)) {
                Some(sale) if self.chance(94) => sale.items.iter().chain(&sale.kits).cloned().collect(),
                _ => SKUS.iter().chain(&KITS).map(|sku| sku.to_string()).collect(),
            };
            let again = lines.last().and_then(|last| maybe(&last["sku"])).filter(|sku| offered.contains(sku));
            let sku = again.filter(|_| self.chance(30)).or_else(|| self.pick(&offered)).unwrap();
            let sku = if self.chance(1) { "unknown" } else { &sku };
            let quantity = self.pick(&[1, 1, 1, 1, 1, 2, 2, 3, 6]).unwrap();
            let mut line = line(sku, &source, own, self.location(12), quantity);
            if self.chance(10) {
                line["sale"] = json!(source);
            }
            lines.push(line);
        }
        lines
    }

    /// Mostly one that is needed.
    fn code_for(&mut self, model: &Model, own: &Source, lines: &[Value]) -> Option<String> {
        let sales = lines.iter().filter_map(|line| model.sales.get(&line.get("sale").map_or(own.clone(), maybe)?));
        let guarded = sales.rev().find(|sale| sale.needs_code());
        self.chance(if guarded.is_some() { 88 } else { 12 }).then(|| self.code(guarded))
    }

    fn request(&mut self, model: &Model, id: String, sale: Source) -> Value {
        let count = self.pick(&[1, 1, 2, 2, 3]).unwrap();
        let lines = self.lines(model, &sale, count);
        let identities = self.pick(&[&["card"][..], &["card"], &["card", "home"], &["home"]]);
        json!({"id": id, "buyer": self.pick(&BUYERS), "sale": sale, "code": self.code_for(model, &sale, &lines),
               "lines": lines, "identities": identities.filter(|_| self.chance(60)),
               "metadata": {"step": model.times.len()}})
    }

    fn payment(&mut self) -> Option<String> {
        Some(format!("pay-{}", self.number(0, 60))).filter(|_| self.chance(80))
    }

    /// Mostly a new one.
    fn id(&mut self, model: &Model, new: String) -> String {
        let remembered = model.orders.iter().rev().take(3).find(|(_, order)| order.is_remembered());
        let used = self.order(model, &["held", "confirmed"]).filter(|_| self.chance(3));
        used.or(remembered.map(|(id, _)| id.clone()).filter(|_| self.chance(15))).unwrap_or(new)
    }

    /// Asks under a new id for all that an order had: its units, its share of the limits, and its code.
    pub fn rival(&mut self, model: &Model, id: &str) -> Move {
        let (order, step) = (&model.orders[id], model.times.len());
        let identities = Some(&order.identities).filter(|all| !all.is_empty());
        let args = json!({"id": format!("order-{step:04}"), "buyer": order.buyer, "sale": order.sale,
                          "lines": lines_of(model, id), "identities": identities, "code": order.code});
        ("reserve", args)
    }

    fn adopt(&mut self, model: &Model) -> Move {
        let last = self.played.iter().rfind(|(function, _)| *function == "adopt").cloned();
        if let Some(repeat) = last.filter(|_| self.chance(6)) {
            return repeat;
        }
        let mut orders: Vec<Value> = Vec::new();
        let ended = model.sales.iter().rfind(|(_, sale)| sale.ended).filter(|_| self.chance(30));
        let sale = ended.map(|(name, _)| name.clone()).or_else(|| self.source(model));
        for n in 0..self.pick(&[1, 2, 2, 3]).unwrap() {
            let new = format!("order-{:04}-{n}", model.times.len());
            let id = if n == 0 { self.id(model, new) } else { new };
            let mut order = self.request(model, id.clone(), sale.clone());
            if n > 0 && self.chance(40) {
                order["lines"] = orders[0]["lines"].clone();
            }
            order["created_at"] = json!(hours_on(model, -self.number(1, 50)));
            if self.chance(50) {
                (order["state"], order["expires_at"]) = (json!("held"), json!(hours_on(model, 12)));
            } else {
                order["state"] = json!("confirmed");
                order["payment"] = json!(self.chance(80).then(|| format!("old-{id}")));
            }
            orders.push(order);
        }
        ("adopt", json!({"reservations": orders, "dry_run": self.chance(10)}))
    }

    /// A whole new cart, or a small change of the one that it has.
    fn amend(&mut self, model: &Model, id: &str, version: Option<i64>) -> Value {
        let own = model.orders.get(id).and_then(|order| order.sale.clone());
        let mut lines = lines_of(model, id);
        let which = self.number(0, lines.len().max(1) as i64 - 1) as usize;
        match self.number(0, 9) {
            0..2 if lines.len() > 1 => drop(lines.remove(which)),
            2..4 if !lines.is_empty() => lines[which]["quantity"] = json!(self.number(1, 3)),
            4 if !lines.is_empty() => lines[which]["location"] = json!(self.location(80)),
            5 if self.chance(15) => lines.push(json!({"sku": "A", "sale": QUEUE})),
            0..8 => lines.extend(self.lines(model, &own, 1)),
            _ => lines = self.lines(model, &own, which + 1),
        }
        let has_used_code = model.orders.get(id).is_some_and(|order| !order.uses.is_empty());
        let code = self.code_for(model, &own, &lines).filter(|_| !has_used_code || self.chance(25));
        json!({"id": id, "lines": lines, "expected_version": version, "code": code})
    }

    /// Some of what an order has bought, or null for all that is left.
    pub(super) fn part(&mut self, model: &Model, id: &str) -> Value {
        let bought = model.orders.get(id).map_or(&[][..], |order| &order.lines);
        let mut lines = Vec::new();
        for _ in 0..self.pick(&[0, 1, 1, 1, 2, 3]).unwrap() {
            let Some(bought) = self.pick(bought) else { break };
            let mut line = line(&bought.sku, &None, &None, self.location(12), self.pick(&[1, 1, 1, 2]).unwrap());
            if self.chance(35) {
                line["sale"] = json!(if self.chance(85) { bought.sale } else { self.source(model) });
            }
            lines.push(line);
        }
        Some(json!(lines)).filter(|lines| !list(lines).is_empty()).into()
    }

    pub(super) fn order_move(&mut self, model: &Model, roll: i64) -> Move {
        let new = format!("order-{:04}", model.times.len());
        let has_holds = model.orders.values().any(|order| order.state == "held");
        let (function, states): (_, &[&str]) = match if has_holds || roll >= 80 { roll } else { roll % 38 } {
            0..28 => {
                let (id, sale) = (self.id(model, new), self.source(model));
                let mut args = self.request(model, id, sale);
                args["hold_seconds"] = json!(self.chance(12).then_some(4 * 3600));
                if roll < 7 {
                    (args["confirm"], args["payment"]) = (json!(true), json!(self.payment()));
                }
                return ("reserve", args);
            }
            28..30 => {
                let sale = Some(self.sale(model, 5)).filter(|_| self.chance(60));
                let sku = self.chance(60).then(|| self.name(&[&SKUS[..], &KITS].concat()));
                let buyer = self.pick(&BUYERS).filter(|_| self.chance(if sku.is_some() { 30 } else { 70 }));
                return ("release_all", json!({"sale": sale, "buyer": buyer, "sku": sku}));
            }
            30 => return ("release", json!({"id": new, "remember": self.chance(80)})),
            31..38 => return self.adopt(model),
            38..50 => ("confirm", &["held", "expired"]),
            50..54 => ("release", &["held", "expired"]),
            54..57 => ("extend", &["held", "held"]),
            57..80 => ("amend", &["held", "held"]),
            80..87 => ("fulfill", &["confirmed", "confirmed"]),
            87..93 => ("refund", &["confirmed", "confirmed"]),
            93..95 => {
                let came_back = |order: &Order| order.lines.iter().any(|it| it.tally.refunded + it.tally.returned > 0);
                let ids: Vec<_> =
                    model.orders.iter().filter(|(_, it)| came_back(it)).map(|(id, _)| id.clone()).collect();
                let id = self.pick(&ids).filter(|_| self.chance(80)).or_else(|| self.order(model, &["held"]));
                return ("restore_limit", json!({"id": id.unwrap_or(new)}));
            }
            _ => ("take_return", &["confirmed", "confirmed"]),
        };
        let shipped = model.orders.iter().filter(|(_, order)| order.history.last() == Some(&"fulfilled"));
        let shipped: Vec<_> = shipped.map(|(id, _)| id.clone()).filter(|_| function == "take_return").collect();
        let id = self.pick(&shipped).or_else(|| self.order(model, states)).unwrap_or("unknown".into());
        let latest = model.orders.get(&id).map_or(0, |order| order.history.len() as i64);
        let version = Some((latest + self.number(-2, 1)).max(1)).filter(|_| self.chance(20));
        let part = self.part(model, &id);
        let args = match function {
            "confirm" => {
                let payment = self.payment();
                json!({"id": id, "payment": payment, "allow_late": self.chance(90), "expected_version": version})
            }
            "release" => json!({"id": id, "remember": self.chance(30)}),
            "extend" => json!({"id": id, "expires_at": hours_on(model, 24 * self.number(1, 3))}),
            "amend" => self.amend(model, &id, version),
            "fulfill" => json!({"id": id, "lines": part, "location": self.location(25)}),
            "refund" => json!({"id": id, "lines": part, "restock": self.chance(70), "restore_limit": self.chance(50)}),
            _ => json!({"id": id, "lines": part, "location": self.location(30), "restock": self.chance(80),
                        "restore_limit": self.chance(50)}),
        };
        (function, args)
    }
}
