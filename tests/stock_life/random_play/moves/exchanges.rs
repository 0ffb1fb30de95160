//! Exchanges, which need an order with paid units that have not been shipped.

use serde_json::{Value, json};

use super::{Dice, Move, QUEUE};
use crate::stock_life::random_play::model::{Model, list};

impl Dice {
    pub(super) fn exchange(&mut self, model: &Model) -> Move {
        let paid = model.orders.iter().filter(|(_, order)| order.state == "confirmed");
        let open: Vec<_> =
            paid.filter(|(_, order)| order.open_lines().next().is_some()).map(|(id, _)| id.clone()).collect();
        let id = self.pick(&open).filter(|_| self.chance(95)).or_else(|| self.order(model, &["held", "confirmed"]));
        let id = id.unwrap_or("unknown".into());
        let own = model.orders.get(&id).and_then(|order| order.sale.clone());
        let from = (0..3).map(|_| self.part(model, &id)).find(Value::is_array).unwrap_or(json!([{"sku": "A"}]));

        let count = self.pick(&[1, 1, 1, 2]).unwrap();
        let mut to = self.lines(model, &own, count);
        let first = &list(&from)[0];
        match self.number(0, 19) {
            0..3 => to.push(first.clone()),
            3..5 => to = vec![json!({"sku": first["sku"], "location": self.location(50)})],
            5..7 => to = vec![first.clone(), json!({"sku": first["sku"], "sale": null})],
            7 if self.chance(30) => to.push(json!({"sku": "A", "sale": QUEUE})),
            _ => {}
        }
        ("exchange", json!({"id": id, "from_lines": from, "to_lines": to}))
    }
}
