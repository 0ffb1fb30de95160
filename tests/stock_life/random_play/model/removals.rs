//! Deleting items, locations and sales, and erasing buyers.

use serde_json::{Value, json};

use super::carts::Line;
use super::orders::Order;
use super::sales::Sale;
use super::{Checked, Model, Outcome, require};

/// How every erased buyer's alias begins.
pub const ALIAS: &str = "erased-";

impl Order {
    pub fn open_lines(&self) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(|line| self.is_live() && line.tally.unshipped() > 0)
    }
}

impl Model {
    /// Refuses for any of these causes that holds.
    fn refuse_for<const N: usize>(&mut self, causes: [(&'static str, bool); N]) -> Checked {
        let met: Vec<_> = causes.into_iter().filter(|cause| cause.1).map(|cause| cause.0).collect();
        self.cases.extend(&met);
        require(met.is_empty(), "wrong_state")
    }

    fn live_sales(&self) -> impl Iterator<Item = &Sale> {
        self.sales.values().filter(|sale| !sale.ended)
    }

    pub(super) fn delete_item(&mut self, sku: &str) -> Outcome {
        require(self.items.contains_key(sku), "not_found")?;
        let causes = [
            ("units", self.shelves.iter().any(|(place, shelf)| place.0 == sku && shelf.on_hand > 0)),
            ("an open order", self.orders.values().flat_map(Order::open_lines).any(|line| line.has(sku))),
            ("a live sale", self.live_sales().any(|sale| sale.sells(sku) || sale.kits.contains(sku))),
            ("a component", self.kits.values().any(|makeup| makeup.contains_key(sku))),
        ];
        self.refuse_for(causes)?;
        self.items.remove(sku);
        self.shelves.retain(|place, _| place.0 != sku);
        let case = if self.kits.remove(sku).is_some() { "a kit" } else { "an item" };
        self.note(case, true);
        Ok(false)
    }

    pub(super) fn delete_location(&mut self, name: &str) -> Outcome {
        require(name != "main", "wrong_state")?;
        require(self.priorities.contains_key(name), "not_found")?;
        let parts = || self.orders.values().flat_map(Order::open_lines).flat_map(|line| &line.parts);
        let has_orders = parts().any(|part| part.place.1 == name && part.tally.unshipped() > 0);
        let sells_there = |sale: &Sale| {
            sale.pools.iter().any(|(place, pool)| place.1 == name && pool.quantity > 0 && sale.sells(&place.0))
        };
        let causes = [
            ("units", self.shelves.iter().any(|(place, shelf)| place.1 == name && shelf.on_hand > 0)),
            ("an open order", has_orders),
            ("a live sale", self.live_sales().any(sells_there)),
        ];
        self.refuse_for(causes)?;
        self.priorities.remove(name);
        self.shelves.retain(|place, _| place.1 != name);
        Ok(false)
    }

    pub(super) fn delete_sale(&mut self, name: &str) -> Outcome {
        require(!self.sales.get(name).ok_or("not_found")?.has_taken_requests, "wrong_state")?;
        self.note("with units", self.sales[name].pools.values().any(|pool| pool.available > 0));
        self.end_sale(name)?;
        self.sales.remove(name);
        Ok(false)
    }

    /// A purchase is needed for as long as a limit that has counted it can refuse anyone.
    fn is_still_counted(&self, order: &Order) -> bool {
        let is_live = |limit| self.live_sales().any(|sale| sale.limits.contains(limit));
        order.state == "confirmed"
            && (order.entered.iter().any(|sale| !self.sales[sale].ended)
                || order.counted.iter().any(|(_, limit)| is_live(limit)))
    }

    pub(super) fn erase_buyer(&mut self, buyer: &str) -> Outcome {
        let theirs = || self.orders.iter().filter(|(_, order)| order.buyer == buyer);
        let has_orders = theirs().next().is_some();
        let causes = [
            ("an open order", theirs().any(|(_, order)| order.open_lines().next().is_some())),
            ("an unsettled payment", theirs().any(|(id, _)| self.payments.is_owed_for(id))),
            ("a live sale", theirs().any(|(_, order)| self.is_still_counted(order))),
        ];
        self.refuse_for(causes)?;
        let alias = format!("{ALIAS}{}", self.times.len());
        for order in self.orders.values_mut().filter(|order| order.buyer == buyer) {
            (order.buyer, order.identities, order.request) = (alias.clone(), Vec::new(), Value::Null);
            self.cases.extend((order.state == "confirmed").then_some("with a purchase"));
        }
        Ok(!self.blocked.remove(buyer) && !has_orders)
    }

    pub fn ids_of(&self, buyer: &Value) -> Value {
        json!(self.orders.iter().filter(|(_, order)| order.buyer == *buyer).map(|(id, _)| id).collect::<Vec<_>>())
    }
}
