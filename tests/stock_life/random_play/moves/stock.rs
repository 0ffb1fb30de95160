//! Calls about items, kits and their units.

use serde_json::{Value, json};

use super::{Dice, KITS, LOCATIONS, Move, SKUS};
use crate::stock_life::random_play::model::Model;

impl Dice {
    fn as_of(&mut self, model: &Model) -> Option<String> {
        self.pick(&model.times[model.times.len().saturating_sub(25)..]).filter(|_| self.chance(50))
    }

    pub(super) fn put_kit(&mut self, sku: &str) -> Move {
        let count = self.pick(&[1, 1, 2, 2, 3]).unwrap();
        let component = |_| json!({"sku": self.pick(&SKUS), "quantity": self.pick(&[1, 1, 1, 2])});
        ("put_item", json!({"sku": sku, "components": (0..count).map(component).collect::<Value>()}))
    }

    pub(super) fn kit_move(&mut self) -> Move {
        let sku = self.pick(&KITS).unwrap();
        match self.number(0, 11) {
            0 => ("adjust", json!({"sku": sku, "delta": 1})),
            1 => ("put_item", json!({"sku": sku, "components": [{"sku": self.name(&KITS), "quantity": 1}]})),
            2 => ("put_item", json!({"sku": sku, "stopped": true})),
            _ => {
                let (function, mut args) = self.put_kit(sku);
                args["stopped"] = json!(false);
                (function, args)
            }
        }
    }

    pub(super) fn stock_move(&mut self, model: &Model) -> Move {
        let (sku, location) = (self.name(&SKUS), self.location(60));
        let delta = |dice: &mut Self| dice.pick(&[-12, -5, -1, 5, 12, 20, 30]);
        let stopped = model.items.iter().find(|(_, stopped)| **stopped).filter(|_| self.chance(35));
        if let Some((sku, _)) = stopped {
            return ("put_item", json!({"sku": sku, "stopped": false}));
        }
        match self.number(0, 21) {
            0 => ("put_item", json!({"sku": self.pick(&SKUS), "stopped": self.chance(60)})),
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
                let (on_hand, as_of) = (self.number(0, 12), self.as_of(model));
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
}
