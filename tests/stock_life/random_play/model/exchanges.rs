//! Paid, unshipped units are swapped for others. It is as if a hold of just those units were amended.

use serde_json::{Value, json};

use super::carts::{Cart, Line, Tally, cart};
use super::orders::Order;
use super::{Checked, Model, Outcome, list, maybe, require};

/// The key under which the units that stay count against limits meanwhile.
const REST: &str = "";

fn cart_of(order: &Order) -> Cart {
    let wanted = |line: &Line| json!({"sku": line.sku, "sale": line.sale, "quantity": line.tally.quantity});
    cart(&order.lines.iter().map(wanted).collect(), &order.sale)
}

impl Line {
    fn tallies(&mut self) -> impl Iterator<Item = &mut Tally> {
        self.parts.iter_mut().map(|part| &mut part.tally).chain([&mut self.tally])
    }
}

impl Order {
    /// An item has a line for each location, and a kit only one.
    fn add_line(&mut self, new: Line) {
        let is_alike = |line: &&mut Line| {
            (&line.sku, &line.sale) == (&new.sku, &new.sale)
                && (new.makeup.is_some() || line.location() == new.location())
        };
        let Some(line) = self.lines.iter_mut().find(is_alike) else { return self.lines.push(new) };
        line.tally.quantity += new.tally.quantity;
        new.parts.into_iter().for_each(|part| line.add_units(part.place, part.tally.quantity));
    }

    /// Ordinary units that count no more free the units of an ended sale that they replaced.
    pub(super) fn restore_replaced(&mut self, before: &Order) {
        let restored =
            |order: &Order| order.lines.iter().filter(|it| it.sale.is_none()).map(|it| it.restored).sum::<i64>();
        let mut left = restored(self) - restored(before);
        for units in self.replaced.values_mut() {
            (*units, left) = ((*units - left).max(0), (left - *units).max(0));
        }
    }

    fn tidy_lines(&mut self) {
        self.lines.retain(|line| line.tally.quantity > 0);
        for line in &mut self.lines {
            line.parts.retain(|part| part.tally.quantity > 0);
            line.parts.sort_by_key(|part| part.place.0.clone());
        }
        self.lines.sort_by_key(|line| (line.sku.clone(), line.sale != self.sale, line.sale.clone()));
    }
}

impl Model {
    pub(super) fn exchange(&mut self, order: &mut Order, args: &Value) -> Outcome {
        require(order.state == "confirmed", "wrong_state")?;
        let mut swap = self.give_up(order, &args["from_lines"])?;
        let given = swap.clone();
        swap.cart = self.without_ended_sales(order, &given, &args["to_lines"]);

        // What a sale no longer sells is ordinary stock, unless the new lines keep it in that sale.
        let needs = self.needs(&swap);
        let mut own = given.own_units();
        for unit in &mut own {
            let is_kept = needs.iter().any(|(_, need)| (&need.sku, &need.sale) == (&unit.place.0, &unit.source));
            unit.pool.take_if(|sale| !self.sales[sale].sells(&unit.place.0) && !is_kept);
        }
        let is_short = own.iter().any(|unit| self.shelves[&unit.place].shortfall > 0);
        let is_withdrawn = |sale: &String, sku| self.sales[sale].terms_of(sku).withdrawn;
        let has_withdrawn = own.iter().any(|unit| unit.source.iter().any(|sale| is_withdrawn(sale, &unit.place.0)));

        self.orders.insert(REST.into(), order.clone());
        self.change_cart(&mut swap, &given.cart, own)?;
        self.orders.remove(REST);

        self.note("gives up units that are short", is_short);
        self.note("gives up a withdrawn item", has_withdrawn);
        self.note("gives up a kit", given.lines.iter().any(|line| line.makeup.is_some() && line.tally.quantity > 0));
        self.note("of an order that is partly settled", order.lines.iter().any(Line::is_partly_settled));
        self.note("a code's use is taken", swap.uses != order.uses);
        (order.uses, order.counted, order.entered) = (swap.uses, swap.counted, swap.entered);
        swap.lines.into_iter().for_each(|line| order.add_line(line));
        order.tidy_lines();
        order.cart = cart_of(order);
        self.note_cart(order);
        order.history.push("exchanged");
        Ok(false)
    }

    /// Takes from the order the units that a refund of these lines would, and answers an order of only those.
    fn give_up(&mut self, order: &mut Order, lines: &Value) -> Checked<Order> {
        let mut given = order.clone();
        self.spread(&mut given, "refund", &json!({"lines": lines}))?;
        for (kept, given) in order.lines.iter_mut().zip(&mut given.lines) {
            for (kept, given) in kept.tallies().zip(given.tallies()) {
                *given = Tally { quantity: given.refunded - kept.refunded, ..Tally::default() };
                kept.quantity -= given.quantity;
            }
        }
        given.cart = cart_of(&given);
        Ok(given)
    }

    /// Ordinary stock stands in for an ended sale of the order. The units that it replaces go on counting.
    fn without_ended_sales(&mut self, order: &mut Order, given: &Order, lines: &Value) -> Cart {
        let asked = cart(lines, &order.sale);
        let mut lines = list(lines).to_vec();
        for (name, _) in self.sales.iter().filter(|(name, sale)| sale.ended && given.entered.contains(*name)) {
            let sale = Some(name.clone());
            let units = |cart: &Cart| cart.iter().filter(|it| it.sale == sale).map(|it| it.quantity).sum::<i64>();
            *order.replaced.entry(name.clone()).or_default() += units(&given.cart).min(units(&asked));
            for line in lines.iter_mut().filter(|line| line.get("sale").map_or(order.sale.clone(), maybe) == sale) {
                line["sale"] = Value::Null;
                self.cases.insert("after the end");
            }
        }
        cart(&json!(lines), &order.sale)
    }
}
