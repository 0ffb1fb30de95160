//! What the test records. Every name that it sends ends in a number, and only that is kept.

use std::time::Duration;

use serde::Deserialize;

pub type Item = u16;

/// A second line of no units is no line.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Line {
    pub item: Item,
    pub units: u8,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Terms {
    pub buyer: u32,
    /// A sale has one item, and that item's number.
    pub sale: Option<Item>,
    pub lines: [Line; 2],
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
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
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    pub order: u32,
    pub state: State,
    pub version: u16,
    pub terms: Terms,
    /// Units of the first line.
    pub refunded: u8,
    pub payment: Option<u8>,
    /// It tells a reservation from one that was lost and made again.
    pub created_micros: i64,
    /// None until it has been held.
    pub expires_micros: Option<i64>,
}

/// The number is that of the order's payment, or of its refund's key. A refund is of one unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Reserve,
    Confirm(u8),
    Release,
    Refund(u8),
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
    pub terms: Terms,
    pub hold_seconds: u8,
    pub waitlist: bool,
}

pub struct Order {
    pub cart: Cart,
    /// In the order in which they ended.
    pub attempts: Vec<Attempt>,
}

/// An adjustment that adds stock. It is sent until it is answered.
#[derive(Clone, Copy)]
pub struct Delivery {
    pub item: Item,
    pub units: i64,
}

/// One version of a reservation, as the feed tells it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub view: View,
    /// The request that it must have come from. Time and the queue need none.
    pub cause: Option<Verb>,
    pub is_before_deadline: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Reservation(Step),
    Unmatched { order: u32, payment: u8 },
    Delivered(usize),
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event {
    pub position: usize,
    /// Of its id, type, subject and time.
    pub digest: u64,
    pub change: Change,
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
