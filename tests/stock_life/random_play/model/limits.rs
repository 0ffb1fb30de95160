//! The model's limits. Each counts some of the lines of a buyer's orders, and of an identity's.

use serde_json::{Value, json};

use super::carts::Wanted;
use super::orders::Order;
use super::{Checked, Model};

/// Whether a limit counts an order's line with this sale and SKU.
type Counts<'a> = &'a dyn Fn(&Order, &str, &str) -> bool;

impl Model {
    /// What is taken while its sale is in a named limit counts against that for good.
    pub(super) fn join_limits(&self, order: &mut Order, growing: &[Wanted]) {
        for sale in growing.iter().flat_map(|line| &line.sale) {
            order.counted.extend(self.sales[sale].limits.iter().map(|limit| (sale.clone(), limit.clone())));
        }
    }

    /// Only a limit that counts a growing line can refuse, and a sale's own come before named ones.
    pub(super) fn check_limits(&mut self, order: &Order, growing: &[Wanted]) -> Checked {
        let mut passed: Vec<(&'static str, bool, Value)> = Vec::new();
        for line in growing {
            let Some(name) = &line.sale else { continue };
            let (sale, terms) = (&self.sales[name], self.sales[name].terms_of(&line.sku));
            let mut check = |case, limit: Option<i64>, group: &Value, named: Option<&String>, counts: Counts| {
                let holders =
                    limit.map_or(Vec::new(), |limit| self.holders_over(order, limit, named.is_some(), counts));
                let names = json!({"sale": name, "group": group, "limit": named});
                passed.extend(holders.first().map(|is_buyer| (case, *is_buyer, names)));
            };
            let (per_buyer, per_group) = (&sale.fields["limit_per_buyer"], &sale.fields["limit_per_group"]);
            check("a sale's limit", per_buyer.as_i64(), &Value::Null, None, &|_, other, _| other == name);
            let same_item: Counts = &|_, other, sku| other == name && sku == line.sku;
            check("an item's limit", terms.limit.as_i64(), &Value::Null, None, same_item);
            let same_group: Counts = &|_, other, sku| other == name && sale.terms_of(sku).group == terms.group;
            let per_group = per_group.as_i64().filter(|_| terms.group.is_string());
            check("a group's limit", per_group, &terms.group, None, same_group);
            for (_, limit) in order.counted.iter().filter(|(sale, _)| sale == name) {
                let counts: Counts = &|order, other, _| order.counted.contains(&(other.into(), limit.clone()));
                let here: Counts = &|order, other, sku| other == name && counts(order, other, sku);
                let is_over_here = !self.holders_over(order, self.limits[limit], true, here).is_empty();
                let case = if is_over_here { "a named limit" } else { "a named limit over several sales" };
                check(case, Some(self.limits[limit]), &Value::Null, Some(limit), counts);
            }
        }
        if passed.iter().any(|limit| limit.2["limit"].is_null()) {
            passed.retain(|limit| limit.2["limit"].is_null());
        }
        self.cases.extend(passed.iter().map(|limit| limit.0));
        if let Some((.., names)) = passed.first().filter(|_| passed.iter().all(|limit| !limit.1)) {
            self.cases.insert(if names["limit"].is_null() {
                "an identity's limit"
            } else {
                "an identity's named limit"
            });
        }
        self.refuse_any(passed.into_iter().map(|limit| ("limit_reached", limit.2)).collect())
    }

    /// For each holder who would pass the limit with the order's cart, whether it is the buyer, who comes first.
    fn holders_over(&self, order: &Order, limit: i64, is_named: bool, counts: Counts) -> Vec<bool> {
        let is_counted = |order, sale: &Option<String>, sku| sale.as_ref().is_some_and(|sale| counts(order, sale, sku));
        let asked = order.cart.iter().filter(|line| is_counted(order, &line.sale, &line.sku));
        let asked: i64 = asked.map(|line| line.quantity).sum();
        let is_over = |identity: &Option<&String>| {
            let is_theirs =
                |other: &Order| identity.map_or(other.buyer == order.buyer, |i| other.identities.contains(i));
            let mut used = 0;
            for other in self.orders.values().filter(|other| other.is_live() && is_theirs(other)) {
                let lines = other.lines.iter().filter(|line| is_counted(other, &line.sale, &line.sku));
                used += lines.map(|line| line.tally.quantity - line.restored).sum::<i64>();
                let replaced = other.replaced.iter().filter(|(sale, _)| is_named && counts(other, sale, ""));
                used += replaced.map(|(_, units)| units).sum::<i64>();
            }
            used + asked > limit
        };
        let holders = [None].into_iter().chain(order.identities.iter().map(Some));
        holders.filter(is_over).map(|identity| identity.is_none()).collect()
    }
}
