//! What the model expects Earmark to show.

use serde_json::{Value, json};

use super::carts::{Line, Part, Tally};
use super::orders::Order;
use super::{Makeup, Model, Place, list};

pub const STOCK_FIGURES: [&str; 6] = ["on_hand", "available", "in_sales", "held", "committed", "shortfall"];
pub const SALE_FIGURES: [&str; 5] = ["quantity", "available", "held", "sold", "lost"];

/// The rows that have any units, as `{key: [figures]}`.
pub fn by_key(rows: &Value, keys: &[&str], figures: &[&str]) -> Value {
    table(list(rows).iter().map(|row| {
        let key: Vec<_> = keys.iter().map(|key| row[key].as_str().unwrap()).collect();
        (key.join("/"), figures.iter().map(|figure| row[figure].as_i64().unwrap()).collect())
    }))
}

fn table(rows: impl Iterator<Item = (String, Vec<i64>)>) -> Value {
    rows.filter(|(_, figures)| figures.iter().any(|units| *units != 0)).collect()
}

impl Line {
    fn shown(&self) -> Value {
        let Tally { quantity, fulfilled, refunded, returned } = self.tally;
        let mut shown = json!({"sku": self.sku, "location": self.location(), "quantity": quantity,
                               "fulfilled": fulfilled, "refunded": refunded, "returned": returned,
                               "sale": self.sale, "item_metadata": self.metadata});
        let component =
            |part: &Part| json!({"sku": part.place.0, "location": part.place.1, "quantity": part.tally.quantity});
        if self.makeup.is_some() {
            shown["components"] = self.parts.iter().map(component).collect();
        }
        shown
    }
}

impl Order {
    pub fn shown(&self) -> Value {
        json!({"state": self.state, "sale": self.sale, "version": self.history.len(),
               "payment": self.payment, "lines": self.lines.iter().map(Line::shown).collect::<Value>()})
    }
}

/// How many of a kit can be made of what is `available`.
pub fn kits_from(makeup: &Makeup, available: impl Fn(&str) -> i64) -> i64 {
    makeup.iter().map(|(sku, each)| available(sku) / each).min().unwrap()
}

impl Model {
    /// Of all sources, unless a sale is named.
    fn units_at(&self, place: &Place, state: &str, sale: Option<&String>) -> impl Iterator<Item = &Tally> {
        let lines = self.orders.values().filter(move |order| order.state == state).flat_map(|order| &order.lines);
        let parts = lines.filter(move |line| sale.is_none() || line.sale.as_ref() == sale).flat_map(|line| &line.parts);
        parts.filter(move |part| part.place == *place).map(|part| &part.tally)
    }

    /// By `sku/location`; or for one item, by location.
    pub fn stock(&self, sku: Option<&str>) -> Value {
        table(self.shelves.iter().filter(|(place, _)| sku.is_none_or(|sku| sku == place.0)).map(|(place, shelf)| {
            let pools = self.sales.values().filter_map(|sale| sale.pools.get(place));
            let held = self.units_at(place, "held", None).map(|units| units.quantity).sum();
            let committed = self.units_at(place, "confirmed", None).map(Tally::unshipped).sum();
            let in_sales = pools.map(|pool| pool.available).sum();
            let key = if sku.is_some() { place.1.clone() } else { format!("{}/{}", place.0, place.1) };
            (key, vec![shelf.on_hand, shelf.available, in_sales, held, committed, shelf.shortfall])
        }))
    }

    pub(super) fn handed_back(&self, sale: &String, place: &Place) -> i64 {
        let pool = self.sales[sale].pools.get(place).cloned().unwrap_or_default();
        let taken = ["held", "confirmed"].into_iter().flat_map(|state| self.units_at(place, state, Some(sale)));
        pool.quantity - pool.available - pool.lost - taken.map(|units| units.quantity - units.refunded).sum::<i64>()
    }

    /// What a sale's paid orders have of an item, in kits too.
    pub fn paid_units(&self, sale: &String, sku: &str) -> Tally {
        let places = self.sales[sale].pools.keys().filter(|place| place.0 == sku);
        places.flat_map(|place| self.units_at(place, "confirmed", Some(sale))).fold(Tally::default(), |sum, it| Tally {
            quantity: sum.quantity + it.quantity,
            fulfilled: sum.fulfilled + it.fulfilled,
            refunded: sum.refunded + it.refunded,
            returned: sum.returned + it.returned,
        })
    }

    /// By `sale/sku/location`.
    pub fn sale_items(&self) -> Value {
        let pools = self.sales.iter().flat_map(|(name, sale)| sale.pools.iter().map(move |pool| (name, pool)));
        table(pools.map(|(name, (place, pool))| {
            let held = self.units_at(place, "held", Some(name)).map(|units| units.quantity).sum();
            let sold = self.units_at(place, "confirmed", Some(name)).map(|units| units.quantity - units.refunded).sum();
            (format!("{name}/{}/{}", place.0, place.1), vec![pool.quantity, pool.available, held, sold, pool.lost])
        }))
    }
}

/// Sums the rows of a table whose keys begin with `prefix`.
pub fn total(table: &Value, prefix: &str, figure: usize) -> i64 {
    let rows = table.as_object().unwrap().iter().filter(|(key, _)| key.starts_with(prefix));
    rows.map(|(_, figures)| figures[figure].as_i64().unwrap()).sum()
}
