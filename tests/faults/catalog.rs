//! What the shop sells, and on what terms. The clients and the checker both go by this.

use crate::history::Item;

/// Ordinary stock that never runs out.
pub const PLENTIFUL: [Item; 2] = [0, 1];
/// Ordinary stock that does, with a waitlist.
pub const SCARCE: Item = 2;
/// In a sale that never sells out.
pub const POPULAR: Item = 3;
/// In a queue that only the test's probe joins, to see whether workers are running.
pub const PROBE: Item = 4;
/// This and all further items are each in a drop, which sells out. Every other drop is a queue.
pub const FIRST_DROP: Item = 5;

pub const ENDLESS: i64 = 100_000_000;
/// A sale's item has these besides, in ordinary stock, so that overselling it would find units.
pub const SPARE: i64 = 3;

#[derive(Clone, Copy)]
pub struct Catalog {
    pub drop_units: i64,
}

impl Catalog {
    pub fn for_crowd(clients: usize) -> Self {
        Self { drop_units: (clients as i64 / 6).max(2) }
    }

    /// None for an item that is in no sale.
    pub fn sale_units(self, item: Item) -> Option<i64> {
        (item >= POPULAR).then_some(if item >= FIRST_DROP { self.drop_units } else { ENDLESS })
    }
}

pub fn limit_per_buyer(sale: Item) -> i64 {
    if sale == POPULAR { 2 } else { 1 }
}

pub fn is_queue(sale: Item) -> bool {
    sale >= PROBE && sale.is_multiple_of(2)
}

pub fn can_sell_out(item: Item) -> bool {
    item == SCARCE || item >= FIRST_DROP
}
