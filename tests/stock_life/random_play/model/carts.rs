//! What is asked for, and the lines that it becomes.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Makeup, Place, Source, list, maybe, text};

#[derive(Clone, Debug, PartialEq)]
pub struct Wanted {
    pub sku: String,
    pub sale: Source,
    pub location: Option<String>,
    pub quantity: i64,
}

pub type Cart = Vec<Wanted>;

/// Summed, and sorted by SKU; then the own sale, ordinary stock and other sales; then named locations first.
pub fn cart(lines: &Value, own: &Source) -> Cart {
    let mut sums = BTreeMap::new();
    for line in list(lines) {
        let (sale, location) = (line.get("sale").map_or(own.clone(), maybe), maybe(&line["location"]));
        let key = (text(&line["sku"]), sale != *own, sale, location.is_none(), location);
        *sums.entry(key).or_insert(0) += line["quantity"].as_i64().unwrap_or(1);
    }
    sums.into_iter().map(|((sku, _, sale, _, location), quantity)| Wanted { sku, sale, location, quantity }).collect()
}

#[derive(Clone, Default)]
pub struct Tally {
    pub quantity: i64,
    pub fulfilled: i64,
    pub refunded: i64,
    pub returned: i64,
}

impl Tally {
    pub fn unshipped(&self) -> i64 {
        self.quantity - self.fulfilled - self.refunded
    }
}

/// Real units, at one place.
#[derive(Clone)]
pub struct Part {
    pub place: Place,
    pub tally: Tally,
}

/// An item at one location, or a kit wherever its components lie.
#[derive(Clone, Default)]
pub struct Line {
    pub sku: String,
    pub sale: Source,
    pub makeup: Option<Makeup>,
    pub metadata: Value,
    pub tally: Tally,
    /// Refunded or returned, and no longer counted against limits.
    pub restored: i64,
    pub parts: Vec<Part>,
}

impl Line {
    pub fn is_for(&self, wanted: &Wanted) -> bool {
        self.sku == wanted.sku && self.sale == wanted.sale
    }

    /// Whether it is this item or kit, or a kit with this component.
    pub fn has(&self, sku: &str) -> bool {
        self.sku == sku || self.recipe().contains_key(sku)
    }

    pub fn is_partly_settled(&self) -> bool {
        self.tally.unshipped() < self.tally.quantity
    }

    pub fn add_units(&mut self, place: Place, quantity: i64) {
        match self.parts.iter_mut().find(|part| part.place == place) {
            Some(part) => part.tally.quantity += quantity,
            None => self.parts.push(Part { place, tally: Tally { quantity, ..Tally::default() } }),
        }
    }

    pub fn location(&self) -> Option<String> {
        let first = &self.parts[0].place.1;
        self.parts.iter().all(|part| part.place.1 == *first).then(|| first.clone())
    }

    /// The items that one of it takes.
    pub fn recipe(&self) -> Makeup {
        self.makeup.clone().unwrap_or([(self.sku.clone(), 1)].into())
    }
}
