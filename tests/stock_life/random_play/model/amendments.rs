//! A hold gets another cart. It may keep its own units whatever has happened since: only fresh ones meet the rules.

use serde_json::Value;

use super::carts::{Wanted, cart};
use super::codes::code_key;
use super::orders::Order;
use super::{Checked, Model, Outcome, Place, Source, require};

/// Units that an order has already, and the pool in which its new cart may find them.
pub struct Own {
    pub source: Source,
    pub pool: Source,
    pub place: Place,
    units: i64,
}

impl Order {
    pub(super) fn own_units(&self) -> Vec<Own> {
        let mut units = self.units();
        units.retain(|(.., units)| *units > 0);
        units.sort();
        units.into_iter().map(|(source, place, units)| Own { pool: source.clone(), source, place, units }).collect()
    }
}

impl Model {
    pub(super) fn amend(&mut self, order: &mut Order, args: &Value) -> Outcome {
        let before = order.clone();
        order.cart = cart(&args["lines"], &order.sale);
        let same = before.cart == order.cart;
        if same && order.history.iter().any(|event| ["amended", "exchanged"].contains(event)) && order.is_live() {
            return Ok(true);
        }
        order.check_held()?;
        order.check_version(&args["expected_version"])?;
        if same {
            return Ok(true);
        }
        order.code = code_key(&args["code"]).or(before.code.clone());
        require(order.uses.is_empty() || order.code == before.code, "invalid_request")?;
        order.uses.retain(|sale| order.cart.iter().any(|line| line.sale.as_ref() == Some(sale)));
        self.change_cart(order, &before.cart, before.own_units())?;

        let entered = order.cart.iter().flat_map(|line| &line.sale).filter(|sale| !before.has_line_in(sale));
        let shortest = entered.map(|sale| self.sales[sale].hold_hours()).min().filter(|_| order.asked_hours.is_none());
        order.deadline = order.deadline.min(shortest.unwrap_or(order.deadline));
        self.note("a shorter hold", order.deadline < before.deadline);
        self.note("a code's use comes back", !before.uses.is_subset(&order.uses));
        self.note("a code's use is taken", !order.uses.is_subset(&before.uses));
        order.history.push("amended");
        Ok(false)
    }

    /// Gives the order, which still has its old lines, those of its cart.
    pub(super) fn change_cart(&mut self, order: &mut Order, before: &[Wanted], own: Vec<Own>) -> Checked {
        let units_in = |cart: &[Wanted], of: &Wanted| -> i64 {
            let alike = cart.iter().filter(|line| (&line.sku, &line.sale) == (&of.sku, &of.sale));
            alike.map(|line| line.quantity).sum()
        };
        let grows = |line: &&Wanted| units_in(&order.cart, line) > units_in(before, line);
        let growing: Vec<Wanted> = order.cart.iter().filter(grows).cloned().collect();
        let fresh = self.fresh_needs(order, &growing, &own);
        require(fresh.is_empty() || !self.blocked.contains(&order.buyer), "forbidden")?;
        self.check_names(order, &growing)?;
        let doors = self.doors(order, &growing);
        self.check_open(&fresh, |sale| order.uses.contains(sale) || (order.code.is_some() && doors.contains(sale)))?;
        let waits = |sale: &String| self.sales[sale].fields["mode"] != "instant" && !order.has_line_in(sale);
        let jumps_queue = growing.iter().flat_map(|line| &line.sale).any(waits);
        self.note("no way round a queue", jumps_queue);
        require(!jumps_queue, "wrong_state")?;
        self.use_code(order, doors)?;
        self.join_limits(order, &growing);
        self.check_limits(order, &growing)?;
        self.replace_units(order, own)
    }

    /// The kits that grow, and the needs that the hold's own units do not meet.
    fn fresh_needs(&self, order: &Order, growing: &[Wanted], units: &[Own]) -> Vec<Wanted> {
        let mut own = self.clone();
        own.shelves.values_mut().for_each(|shelf| shelf.available = 0);
        own.sales.values_mut().flat_map(|sale| sale.pools.values_mut()).for_each(|pool| pool.available = 0);
        units.iter().for_each(|it| *own.free(&it.pool, &it.place) += it.units);
        let is_unmet = |need: &Wanted| {
            need.sale.iter().any(|sale| !self.sales.contains_key(sale))
                || own.take(&need.sale, &need.sku, &need.location, need.quantity).is_none()
        };
        let kits = growing.iter().filter(|line| self.terms_for(order, line).makeup.is_some()).cloned();
        self.needs(order).into_iter().map(|(_, need)| need).filter(is_unmet).chain(kits).collect()
    }

    /// Only the units that the cart leaves come back.
    fn replace_units(&mut self, order: &mut Order, mut left: Vec<Own>) -> Checked {
        // What is closed to the buyer gives no fresh units, not even at another location.
        let mut withheld = Vec::new();
        for (_, need) in self.needs(order) {
            let is_closed = need.sale.iter().any(|sale| self.why_closed(sale, order.uses.contains(sale)).is_some());
            if is_closed || self.items[&need.sku] || self.blocked.contains(&order.buyer) {
                for place in self.places(&need.sku, &None) {
                    withheld.push((need.sale.clone(), place.clone(), std::mem::take(self.free(&need.sale, &place))));
                }
            }
        }
        left.iter().for_each(|own| *self.free(&own.pool, &own.place) += own.units);
        self.place(order, false)?;
        withheld.iter().for_each(|(source, place, units)| *self.free(source, place) += units);

        for (source, place, mut kept) in order.units() {
            for Own { units, .. } in left.iter_mut().filter(|own| own.pool == source && own.place == place) {
                (*units, kept) = ((*units - kept).max(0), (kept - *units).max(0));
            }
        }
        left.iter().for_each(|own| *self.free(&own.pool, &own.place) -= own.units);
        self.give_back(left.into_iter().map(|own| (own.source, own.place, own.units)).collect(), true);
        Ok(())
    }
}
