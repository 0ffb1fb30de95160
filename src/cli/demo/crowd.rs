//! Who the buyers are. The same seed gives the same crowd.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Habit {
    AsksOnce,
    /// Sends each request again, as if its answer had been lost.
    Retries,
    /// Sends the same request twice at once.
    DoubleClicks,
    /// Asks again under a new id, and pays for all that they get.
    TriesForTwo,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Buyer {
    pub number: u32,
    pub habit: Habit,
    pub pays: bool,
}

impl Buyer {
    /// The ids under which they ask in this round.
    pub fn orders(self, round: u32) -> impl Iterator<Item = String> {
        let attempts = if self.habit == Habit::TriesForTwo { 2 } else { 1 };
        (1..=attempts).map(move |attempt| format!("order-{}-{round}-{attempt}", self.number))
    }

    /// In a queue, half of those who do not pay release their hold, and the others leave it to expire.
    pub fn lets_go(self) -> bool {
        !self.pays && self.number.is_multiple_of(2)
    }
}

pub fn name(number: u32) -> String {
    format!("buyer-{number}")
}

pub struct Crowd(Vec<Buyer>);

impl Crowd {
    pub fn new(size: u32, seed: u64) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        let buyer = |number| {
            let habit = match random.random_range(0..100) {
                0..8 => Habit::Retries,
                8..14 => Habit::DoubleClicks,
                14..20 => Habit::TriesForTwo,
                _ => Habit::AsksOnce,
            };
            Buyer { number, habit, pays: random.random_ratio(9, 10) }
        };
        Self((1..=size).map(buyer).collect())
    }

    pub fn size(&self) -> u32 {
        self.0.len() as u32
    }

    pub fn everyone(&self) -> Vec<Buyer> {
        self.0.clone()
    }

    pub fn payers(&self) -> impl Iterator<Item = Buyer> {
        self.0.iter().copied().filter(|buyer| buyer.pays)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_seed_decides_the_crowd() {
        assert_eq!(Crowd::new(200, 7).0, Crowd::new(200, 7).0);
        assert_ne!(Crowd::new(200, 7).0, Crowd::new(200, 8).0);
    }
}
