//! Topping a sale's items up, and withdrawing them.

use serde_json::{Value, json};

use super::sales::{Sale, Share};
use super::{Checked, Model, Outcome, list, maybe, require, text};

impl Sale {
    /// Whether freed units of the item come back to it.
    pub fn sells(&self, sku: &str) -> bool {
        !self.ended && self.items.contains(sku) && !self.terms_of(sku).withdrawn
    }

    /// A plan is for each location, or for all of them together.
    fn plan_more(&mut self, (sku, location, delta): Share) -> Checked {
        let plans = self.plans.get_or_insert_default();
        let is_for_all = plans.iter().any(|plan| plan.0 == sku && plan.1.is_none() && plan.2 > 0);
        require(location.is_none() || !is_for_all, "invalid_request")?;
        let is_replaced =
            |plan: &mut Share| plan.0 == sku && (location.is_none() || plan.1.is_none() || plan.1 == location);
        let total = delta + plans.extract_if(.., is_replaced).map(|plan| plan.2).sum::<i64>();
        plans.push((sku, location, total));
        require(total >= 0, "insufficient_stock")
    }
}

impl Model {
    pub(super) fn top_up(&mut self, name: &str, items: &Value) -> Outcome {
        require(self.sales.contains_key(name), "not_found")?;
        let mut refusals = Vec::new();
        for item in list(items) {
            let share = (text(&item["sku"]), maybe(&item["location"]), item["delta"].as_i64().unwrap());
            let sale = &self.sales[name];
            let checks = [
                require(sale.items.contains(&share.0), "unknown_item"),
                self.check_locations(share.1.iter()),
                require(!sale.ended, "sale_ended"),
                require(!sale.terms_of(&share.0).withdrawn, "wrong_state"),
            ];
            let case = if share.2 > 0 { "more" } else { "fewer" };
            let (case, moved) = match sale.plans {
                Some(_) => ("planned", self.sale(name).plan_more(share)),
                None => (case, self.resize(name, share)),
            };
            refusals.extend(checks.into_iter().chain([moved]).filter_map(Result::err).map(|code| (code, json!({}))));
            self.cases.insert(case);
        }
        if !refusals.is_empty() {
            self.cases.clear();
        }
        self.refuse_any(refusals).map(|()| false)
    }

    /// It comes back without the units that it has handed back.
    pub(super) fn offer_again(&mut self, name: &str, sku: &str) {
        let Some(terms) = self.sale(name).terms.get_mut(sku).filter(|terms| terms.withdrawn) else { return };
        terms.withdrawn = false;
        let places: Vec<_> = self.sales[name].pools.keys().filter(|place| place.0 == sku).cloned().collect();
        for place in places {
            self.pool(name, &place).quantity -= self.handed_back(&name.into(), &place);
        }
        self.note("offered again", true);
    }

    pub(super) fn hand_back_withdrawn(&mut self, name: &str) {
        let sale = self.sales.get_mut(name).unwrap();
        for (sku, _) in sale.terms.iter().filter(|(_, terms)| terms.withdrawn) {
            sale.plans.iter_mut().for_each(|plans| plans.retain(|plan| plan.0 != *sku));
            for (place, pool) in sale.pools.iter_mut().filter(|(place, pool)| place.0 == *sku && pool.available > 0) {
                self.shelves.entry(place.clone()).or_default().available += std::mem::take(&mut pool.available);
                self.cases.insert("withdrawn");
            }
        }
    }
}
