//! Orders from another system. They are counted like any others, and only names and stock can refuse them.

use serde_json::Value;

use super::orders::Order;
use super::{Model, Outcome, maybe, require, text};

impl Model {
    pub(super) fn adopt(&mut self, requests: &[Value]) -> Outcome {
        let mut is_repeat = true;
        for (n, args) in requests.iter().enumerate() {
            let (id, mut order) = (text(&args["id"]), Order::asked(args));
            order.state = if args["state"] == "held" { "held" } else { "confirmed" };
            order.payment = maybe(&args["payment"]);
            if let Some(earlier) = self.orders.get(&id) {
                earlier.check_repeat(&order)?;
                let is_paid_alike = earlier.payment.iter().zip(&order.payment).all(|(a, b)| a == b);
                let agrees = order.state == "held" || (earlier.state == "confirmed" && is_paid_alike);
                require(agrees, "idempotency_conflict")?;
                continue;
            }
            let cart = order.cart.clone();
            self.check_names(&order, &cart)?;
            self.join_limits(&mut order, &cart);
            let is_over_limit = self.clone().check_limits(&order, &cart).is_err();
            if self.place(&mut order, true).is_err() {
                self.cases.clear();
                self.note("all or none", n > 0);
                return Err("sold_out");
            }
            let sales = cart.iter().flat_map(|line| line.sale.clone()).filter(|_| order.code.is_some());
            order.uses = sales.filter(|sale| !self.sales[sale].codes.is_empty()).collect();
            if order.state == "held" {
                order.deadline = self.hours_until(&args["expires_at"]);
            }
            self.note_cart(&order);
            self.note("over a limit", is_over_limit);
            self.cases.insert(order.state);
            order.history.push("adopted");
            self.orders.insert(id, order);
            is_repeat = false;
        }
        Ok(is_repeat)
    }
}
