//! What crowds ask for. Every contender gets the same calls in the same order.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

/// Gives a connection its next call, knowing its last one where that was granted. `None` ends it.
pub type Traffic = Box<dyn FnMut(Option<Call>) -> Option<Call> + Send>;

pub enum Call {
    Hold(Hold),
    Confirm(u64),
    Release(u64),
    Fulfil(u64),
    Refund(u64),
    /// A reservation, with the seconds to wait for its outcome.
    Read(u64, u8),
    /// A sale's public page, with the gzipped body that it must have.
    Page(&'static str, Arc<[u8]>),
    /// The public page of a sale, named after this number, that must not be found.
    UnknownPage(u64),
}

pub struct Hold {
    pub order: u64,
    /// The buyer's number, which as a rule is the order's.
    pub buyer: u64,
    pub goods: Goods,
    pub seconds: Option<u32>,
    /// Further members of the request's JSON object, without the braces.
    pub more: Option<Arc<str>>,
}

impl Hold {
    pub fn new(order: u64, goods: Goods) -> Self {
        Self { order, buyer: order, goods, seconds: None, more: None }
    }
}

pub enum Goods {
    /// One unit, in a sale.
    Offer(Offer),
    /// One unit of each of these items, from ordinary stock.
    Cart(Vec<u32>),
    /// One unit of this item, from ordinary stock at this location.
    At(u32, &'static str),
    /// One unit in a sale, and one of each of these items from ordinary stock.
    Mixed(Offer, Vec<u32>),
}

/// An item in a sale with a limit of one per buyer.
#[derive(Clone, Copy)]
pub struct Offer {
    pub sale: &'static str,
    pub sku: &'static str,
}

pub const HOT: Offer = Offer { sale: "drop", sku: "SHOE-42" };

/// Hands out order numbers, none twice.
#[derive(Clone, Default)]
pub struct Orders(Arc<AtomicU64>);

impl Orders {
    pub fn take(&self, count: u64) -> std::ops::Range<u64> {
        let first = self.0.fetch_add(count, Ordering::Relaxed);
        first..first + count
    }

    pub fn hold(&self, goods: Goods) -> Hold {
        Hold::new(self.take(1).start, goods)
    }
}

pub struct Sku(pub u32);

impl fmt::Display for Sku {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SKU-{:06}", self.0)
    }
}

/// The call for each of these orders, once.
pub fn each(orders: impl IntoIterator<Item = u64, IntoIter: Send + 'static>, call: fn(u64) -> Call) -> Traffic {
    let mut orders = orders.into_iter();
    Box::new(move |_| orders.next().map(call))
}

/// New buyers without end, each asking for one unit.
pub fn holds(orders: &Orders, offer: Offer) -> Traffic {
    let orders = orders.clone();
    Box::new(move |_| Some(Call::Hold(orders.hold(Goods::Offer(offer)))))
}

/// So many buyers, of whom one in `replay_every` sends the request twice. Half of the replays
/// race their original, as a double click does; the rest come a thousand buyers later.
pub fn rush(orders: &Orders, offer: Offer, buyers: u64, replay_every: u64) -> Traffic {
    let numbers = orders.take(buyers);
    let first = numbers.start;
    let mut sequence = numbers.flat_map(move |order| {
        let place = order - first;
        let replay = match (place % replay_every, place / replay_every % 2) {
            (0, 0) => Some(order),
            (0, _) => Some(first + place.saturating_sub(1000)),
            _ => None,
        };
        std::iter::once(order).chain(replay)
    });
    Box::new(move |_| Some(Call::Hold(Hold::new(sequence.next()?, Goods::Offer(offer)))))
}

/// Carts of 1 to 5 ordinary lines.
pub fn carts(orders: &Orders, items: u32) -> Traffic {
    let orders = orders.clone();
    let mut random = SmallRng::seed_from_u64(1);
    Box::new(move |_| {
        let lines = random.random_range(1..=5);
        Some(Call::Hold(orders.hold(Goods::Cart(pick_items(&mut random, items, lines)))))
    })
}

/// So many different items, whose popularity falls as 1/rank.
pub fn pick_items(random: &mut SmallRng, items: u32, lines: usize) -> Vec<u32> {
    let mut cart = Vec::with_capacity(lines);
    while cart.len() < lines {
        let rank = f64::from(items).powf(random.random()) as u64;
        // A prime stride keeps the best sellers from being neighbours in an index.
        let item = (rank * 7919 % u64::from(items)) as u32;
        if !cart.contains(&item) {
            cart.push(item);
        }
    }
    cart
}
