//! Calls that remove things. What the other calls use is hardly ever free to go, so these have a spare item, kit,
//! location, sale and buyer, which they take round by round from their making to their removal.

use serde_json::{Value, json};

use super::{BUYERS, Dice, KITS, LOCATIONS, Move, SKUS};
use crate::stock_life::random_play::model::Model;

const ITEM: &str = "D";
const KIT: &str = "M";
const LOCATION: &str = "annex";
const BUYER: &str = "dee";
const STAGES: usize = 17;

impl Dice {
    pub(super) fn removal_move(&mut self, model: &Model) -> Move {
        let step = model.times.len();
        let live_sale = model.sales.iter().find(|(_, sale)| sale.sells(ITEM)).map(|(name, _)| name);
        let spare_orders = || model.orders.iter().filter(|(_, order)| order.lines.iter().any(|line| line.has(ITEM)));
        loop {
            self.stage += 1;
            let next = match (self.stage - 1) % STAGES {
                0 => (!model.items.contains_key(ITEM)).then(|| ("put_item", json!({"sku": ITEM}))),
                1 => Some(("put_location", json!({"location": LOCATION, "priority": 100}))),
                2 => Some(("adjust", json!({"sku": ITEM, "location": LOCATION, "delta": 4}))),
                3 => self
                    .chance(50)
                    .then(|| ("put_item", json!({"sku": KIT, "components": [{"sku": ITEM, "quantity": 2}]}))),
                4 => self.chance(60).then(|| {
                    let name = if model.sales.contains_key("odd") { format!("odd-{step}") } else { "odd".into() };
                    ("put_sale", json!({"sale": name, "items": [{"sku": ITEM, "quantity": 2}]}))
                }),
                5 => {
                    let sale = live_sale.filter(|_| self.chance(60));
                    let sku = if sale.is_none() && model.kits.contains_key(KIT) { KIT } else { ITEM };
                    let args = json!({"id": format!("order-{step:04}"), "buyer": BUYER, "sale": sale,
                                      "lines": [{"sku": sku}], "identities": ["card"], "confirm": self.chance(75),
                                      "metadata": {"step": step}});
                    Some(("reserve", args))
                }
                6 | 8 => Some(self.early_removal(model, live_sale)),
                7 => spare_orders()
                    .find(|(_, order)| order.open_lines().next().is_some())
                    .map(|(id, order)| (if order.state == "held" { "release" } else { "fulfill" }, json!({"id": id}))),
                9 => live_sale.map(|name| {
                    (
                        if model.sales[name].has_taken_requests { "end_sale" } else { "delete_sale" },
                        json!({"sale": name}),
                    )
                }),
                10 => model
                    .shelves
                    .iter()
                    .find(|(place, shelf)| place.0 == ITEM && shelf.on_hand > 0)
                    .map(|(place, _)| ("count", json!({"sku": ITEM, "location": place.1, "on_hand": 0}))),
                11 => model.kits.contains_key(KIT).then(|| ("delete_item", json!({"sku": KIT}))),
                12 => self.chance(80).then(|| ("delete_item", json!({"sku": ITEM}))),
                13 => self.chance(80).then(|| ("delete_location", json!({"location": LOCATION}))),
                14 => Some(("erase_buyer", json!({"buyer": BUYER}))),
                15 => spare_orders().next_back().map(|(id, order)| match order.state {
                    "confirmed" => {
                        ("take_return", json!({"id": id, "restock": self.chance(70), "restore_limit": true}))
                    }
                    _ => ("confirm", json!({"id": id})),
                }),
                _ => Some(("delete_sale", json!({"sale": self.sale(model, 5)}))),
            };
            if let Some(next) = next {
                return next;
            }
        }
    }

    /// Mostly refused. What the other calls need is named only where it would be.
    fn early_removal(&mut self, model: &Model, sale: Option<&String>) -> Move {
        let (function, field, spare, shared): (_, _, _, &[&str]) = match self.number(0, 6) {
            0 => ("delete_item", "sku", KIT, &KITS),
            1..3 => ("delete_item", "sku", ITEM, &SKUS),
            3 => ("delete_location", "location", LOCATION, &LOCATIONS),
            4 => ("delete_sale", "sale", sale.map_or("unknown", String::as_str), &["unknown"]),
            _ => ("erase_buyer", "buyer", BUYER, &BUYERS),
        };
        let args = |name: &str| -> Value { json!({field: name}) };
        let shared = self.pick(shared).filter(|name| !model.foresee(function, &args(name)).contains("ok"));
        (function, args(shared.filter(|_| self.chance(30)).unwrap_or(spare)))
    }
}
