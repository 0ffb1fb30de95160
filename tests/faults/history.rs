//! What the test records. Every name that it sends ends in a number, and only that is kept.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::Deserialize;

use crate::catalog::sale_of;

pub type Item = u16;
/// 0 is `main`.
pub type Location = u8;
pub const DEPOT: Location = 1;

#[derive(Clone, Copy, Debug, Default, Hash, PartialEq)]
pub struct Units {
    pub quantity: u8,
    pub shipped: u8,
    pub refunded: u8,
    pub returned: u8,
}

impl Units {
    /// Those that count against a sale's quantity.
    pub fn kept(self) -> i64 {
        i64::from(self.quantity - self.refunded)
    }
}

#[derive(Clone, Copy, Debug, Default, Hash, PartialEq)]
pub struct Line {
    pub item: Item,
    /// An item is in one sale at most, and else in ordinary stock.
    pub is_in_sale: bool,
    /// A request that has `main` here names none.
    pub location: Location,
    pub units: Units,
}

impl Line {
    pub fn ordinary(item: Item, quantity: u8) -> Self {
        Self { item, units: Units { quantity, ..Units::default() }, ..Self::default() }
    }

    pub fn of_sale(item: Item, quantity: u8) -> Self {
        Self { is_in_sale: true, ..Self::ordinary(item, quantity) }
    }

    pub fn sale(self) -> Option<Item> {
        self.is_in_sale.then(|| sale_of(self.item))
    }
}

/// Millions are kept, so they allocate nothing. A place with no quantity is empty.
#[derive(Clone, Copy, Default, Hash, PartialEq)]
pub struct Lines(pub [Line; 4]);

impl Lines {
    pub fn of(given: &[Line]) -> Self {
        let mut lines = Self::default();
        lines.0[..given.len()].copy_from_slice(given);
        lines
    }

    pub fn iter(self) -> impl Iterator<Item = Line> + Clone {
        self.0.into_iter().filter(|line| line.units.quantity > 0)
    }

    /// Each item's units, wherever they lie.
    pub fn totals(self) -> BTreeMap<Item, Units> {
        let mut totals = BTreeMap::<Item, Units>::new();
        for Line { item, units, .. } in self.iter() {
            let total = totals.entry(item).or_default();
            total.quantity += units.quantity;
            total.shipped += units.shipped;
            total.refunded += units.refunded;
            total.returned += units.returned;
        }
        totals
    }
}

impl fmt::Debug for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

#[derive(Clone, Copy, Debug, Deserialize, Hash, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Queued,
    Held,
    Confirmed,
    Released,
    Expired,
    Rejected,
}

/// A reservation as an answer, an event or the database shows it.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub struct View {
    pub order: u32,
    pub state: State,
    pub version: u16,
    pub buyer: u32,
    pub lines: Lines,
    pub payment: Option<u8>,
    /// It tells a reservation from one that was lost and made again.
    pub created_micros: i64,
    /// None until it has been held.
    pub expires_micros: Option<i64>,
}

/// The number is that of the order's payment, or of the call's key. What follows a payment is about one unit of the
/// cart's first line.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Verb {
    Reserve,
    Amend,
    Confirm(u8),
    Release,
    Refund(u8),
    Ship(u8),
    Return(u8),
    Exchange,
    Read,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Done {
        view: View,
        is_replay: bool,
    },
    Refused(&'static str),
    /// `busy`, or no answer. The write may have committed, or may yet.
    Unknown(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    Api(usize),
    Psql,
}

#[derive(Clone, Copy, Debug)]
pub struct Attempt {
    pub verb: Verb,
    pub route: Route,
    /// How many of the order's attempts had ended when this one was sent.
    pub follows: usize,
    pub ended: Duration,
    pub answer: Answer,
}

impl Attempt {
    pub fn view(&self) -> Option<View> {
        if let Answer::Done { view, .. } = self.answer { Some(view) } else { None }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Cart {
    pub buyer: u32,
    pub lines: Lines,
    /// What an amendment makes of them. The first line keeps its item.
    pub amended: Lines,
    pub hold_seconds: u16,
    pub waitlist: bool,
}

impl Cart {
    pub fn new(buyer: u32, line: Line) -> Self {
        Self { buyer, lines: Lines::of(&[line]), amended: Lines::default(), hold_seconds: 1, waitlist: false }
    }

    pub fn first_line(&self) -> Line {
        self.lines.0[0]
    }
}

pub struct Order {
    pub cart: Cart,
    /// In the order in which they ended.
    pub attempts: Vec<Attempt>,
}

/// A change of what is on the shelf. It is sent until it is answered.
#[derive(Clone, Copy)]
pub struct Booking {
    pub item: Item,
    pub location: Location,
    pub way: Way,
    pub units: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    /// It adds the units. The other two set them.
    Delivery,
    Count,
    Import,
}

/// One version of a reservation, as the feed tells it.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub struct Step {
    pub view: View,
    /// The request that it must have come from. Time and the queue need none.
    pub cause: Option<Verb>,
    pub micros: i64,
}

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Change {
    Reservation(Step),
    Unmatched { order: u32, payment: u8 },
    Booked { number: usize, on_hand: i64 },
    Drawn { sale: Item, seed: &'static str },
    Other,
}

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub struct Event {
    pub position: usize,
    /// Of its id, type and time.
    pub digest: u64,
    pub subject_digest: u64,
    pub change: Change,
}

/// An event as a webhook's receiver or a broker got it.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub position: usize,
    /// Of the whole `Event`.
    pub digest: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Figures {
    pub on_hand: i64,
    pub available: i64,
    pub in_sales: i64,
    pub held: i64,
    pub committed: i64,
    pub shortfall: i64,
}

/// How long service took to come back, once the database had and the faults were over.
#[derive(Clone)]
pub struct Resume {
    pub after: String,
    pub took: Duration,
}

/// What came of promoting a standby that lacked answered writes.
#[derive(Clone)]
pub struct Loss {
    /// In a sale, before anyone resumed it.
    pub holds_since: i64,
    pub cause: String,
    /// What a reader beyond the kept events was answered.
    pub feed_answer: String,
}
