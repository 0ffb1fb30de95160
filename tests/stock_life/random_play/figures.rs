//! What the model expects Earmark to show.

use serde_json::{Value, json};

use super::model::{Model, Place, list};
use super::orders::{Line, Order};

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

impl Order {
    pub fn shown(&self) -> Value {
        let lines = self.lines.iter().map(|line| {
            json!({"sku": line.place.0, "location": line.place.1, "quantity": line.quantity,
                   "fulfilled": line.fulfilled, "refunded": line.refunded, "returned": line.returned})
        });
        json!({"state": self.state, "buyer": self.buyer, "sale": self.sale, "version": self.history.len(),
               "payment": self.payment, "lines": lines.collect::<Value>()})
    }
}

impl Model {
    fn lines_at(&self, place: &Place, state: &str, sale: Option<&String>) -> impl Iterator<Item = &Line> {
        let fits = move |order: &&Order| order.state == state && (sale.is_none() || order.sale.as_ref() == sale);
        self.orders.values().filter(fits).flat_map(|order| &order.lines).filter(move |line| line.place == *place)
    }

    /// By `sku/location`; or for one item, by location.
    pub fn stock(&self, sku: Option<&str>) -> Value {
        table(self.shelves.iter().filter(|(place, _)| sku.is_none_or(|sku| sku == place.0)).map(|(place, shelf)| {
            let pools = self.sales.values().filter_map(|sale| sale.pools.get(place));
            let held = self.lines_at(place, "held", None).map(|line| line.quantity).sum();
            let unshipped = |line: &Line| line.quantity - line.fulfilled - line.refunded;
            let committed = self.lines_at(place, "confirmed", None).map(unshipped).sum();
            let in_sales = pools.map(|pool| pool.available).sum();
            let key = if sku.is_some() { place.1.clone() } else { format!("{}/{}", place.0, place.1) };
            (key, vec![shelf.on_hand, shelf.available, in_sales, held, committed, shelf.shortfall])
        }))
    }

    pub fn handed_back(&self, sale: &String, place: &Place) -> i64 {
        let Some(pool) = self.sales[sale].pools.get(place) else { return 0 };
        let taken = ["held", "confirmed"].into_iter().flat_map(|state| self.lines_at(place, state, Some(sale)));
        pool.quantity - pool.available - pool.lost - taken.map(|line| line.quantity - line.refunded).sum::<i64>()
    }

    /// By `sale/sku/location`.
    pub fn sale_items(&self) -> Value {
        let pools = self.sales.iter().flat_map(|(name, sale)| sale.pools.iter().map(move |pool| (name, pool)));
        table(pools.map(|(name, (place, pool))| {
            let held = self.lines_at(place, "held", Some(name)).map(|line| line.quantity).sum();
            let sold = self.lines_at(place, "confirmed", Some(name)).map(|line| line.quantity - line.refunded).sum();
            (format!("{name}/{}/{}", place.0, place.1), vec![pool.quantity, pool.available, held, sold, pool.lost])
        }))
    }
}

/// Sums the rows of a table whose keys begin with `prefix`.
pub fn total(table: &Value, prefix: &str, figure: usize) -> i64 {
    let rows = table.as_object().unwrap().iter().filter(|(key, _)| key.starts_with(prefix));
    rows.map(|(_, figures)| figures[figure].as_i64().unwrap()).sum()
}
