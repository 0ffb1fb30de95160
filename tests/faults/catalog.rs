//! What the shop sells, and on what terms. The clients and the checker both go by this.

use crate::history::Item;

/// Ordinary stock that never runs out. The second lies at both locations.
pub const PLENTIFUL: [Item; 2] = [0, 1];
/// Ordinary stock that does, at both locations, with a waitlist.
pub const SCARCE: Item = 2;
/// Ordinary stock that is counted again and again, at times below what is promised.
pub const COUNTED: Item = 3;
pub const KIT: Item = 4;
pub const COMPONENTS: [(Item, i64); 2] = [(PLENTIFUL[0], 2), (COUNTED, 1)];
/// In a sale that never sells out. A sale has the number of its first item.
pub const POPULAR: Item = 6;
/// In a queue that only the test's probe joins, to see whether workers are running.
pub const PROBE: Item = 7;
/// All further items are in drops, which sell out. Each drop has two, as sizes of one product.
pub const FIRST_DROP: Item = 8;

pub const ENDLESS: i64 = 100_000_000;
/// Over the popular sale and the drops.
pub const DAILY_LIMIT: i64 = 2;
pub const USES_OF_A_CODE: i64 = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Instant,
    Queue,
    Draw,
    Paced,
    Presale,
}

/// The drops take these in turn. Version 0.1.0 has the first three.
pub const MODES: [Mode; 5] = [Mode::Instant, Mode::Queue, Mode::Draw, Mode::Paced, Mode::Presale];

#[derive(Clone, Copy)]
pub struct Catalog {
    /// Of each size. Ordinary stock has as many again, so that overselling would find units.
    pub drop_units: i64,
    pub admit_per_second: i64,
    /// Earlier sales were made by version 0.1.0, so they have no group and no daily limit.
    pub first_new_sale: Item,
}

impl Catalog {
    pub fn for_crowd(clients: usize, first_new_sale: Item) -> Self {
        let drop_units = (clients as i64 / 10).max(2);
        Self { drop_units, admit_per_second: drop_units, first_new_sale }
    }

    pub fn sale_units(self, item: Item) -> i64 {
        if item >= FIRST_DROP { self.drop_units } else { ENDLESS }
    }

    /// Only so many sales can join a named limit.
    pub fn is_under_daily_limit(self, sale: Item) -> bool {
        sale != PROBE && (self.first_new_sale..nth_drop(900)).contains(&sale)
    }

    /// The one that an order brings to a presale.
    pub fn code(self, order: u32) -> u32 {
        order % self.drop_units as u32
    }
}

pub const fn nth_drop(index: usize) -> Item {
    FIRST_DROP + 2 * index as Item
}

pub fn sale_of(item: Item) -> Item {
    if item >= FIRST_DROP { item & !1 } else { item }
}

pub fn items_of(sale: Item) -> std::ops::RangeInclusive<Item> {
    sale..=sale + Item::from(sale >= FIRST_DROP)
}

/// What an exchange gives for an item.
pub fn substitute(item: Item) -> Item {
    if item >= FIRST_DROP || item == PLENTIFUL[0] { item ^ 1 } else { SCARCE }
}

pub fn mode(sale: Item) -> Mode {
    match sale {
        POPULAR => Mode::Instant,
        PROBE => Mode::Queue,
        _ => MODES[usize::from(sale - FIRST_DROP) / 2 % MODES.len()],
    }
}

/// Whether each request has to wait its turn.
pub fn is_queue(sale: Item) -> bool {
    matches!(mode(sale), Mode::Queue | Mode::Draw | Mode::Paced)
}

/// Over all of a sale's items.
pub fn limit_per_buyer(sale: Item) -> i64 {
    if sale == POPULAR { 2 } else { 1 }
}

pub fn can_sell_out(item: Item) -> bool {
    matches!(item, SCARCE | COUNTED | KIT | FIRST_DROP..)
}
