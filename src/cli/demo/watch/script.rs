//! When the simulated buyers of a slow sale come, and what they do. The early ones pay for only
//! three quarters of the units, so a person who comes early and waits gets one.

use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::cli::demo::Mode;
use crate::cli::demo::crowd::{Buyer, Crowd};

/// Moments and lengths, as shares of the time over which buyers come.
const COUNTDOWN: f64 = 1.0 / 9.0;
const RUSH_UNTIL: f64 = 0.06;
const DRAW_AT: f64 = 1.0 / 3.0;
const EARLY_UNTIL: f64 = 0.6;
const HOLD: f64 = 0.25;

#[derive(Clone, Copy)]
pub struct Part {
    pub buyer: Buyer,
    /// After the sale opens.
    pub comes_after: Duration,
    /// With a hold, before paying or letting go.
    pub dithers_for: Duration,
}

pub struct Script {
    pub countdown: Duration,
    /// After the sale opens.
    pub draws_after: Duration,
    pub hold_seconds: u64,
    pub parts: Vec<Part>,
}

impl Script {
    pub fn new(crowd: &Crowd, units: u32, mode: Mode, seconds: u32, seed: u64) -> Self {
        let share = |share: f64| Duration::from_secs_f64(f64::from(seconds) * share);
        let mut random = StdRng::seed_from_u64(seed);
        let early = u64::from(crowd.size()) * 3 / 4;
        let early_payers = (u64::from(units) * 3 / 4).min(early);
        let early_until = if mode == Mode::Draw { DRAW_AT * 0.9 } else { EARLY_UNTIL };
        let part = |(index, buyer): (u64, Buyer)| {
            let (window, pays) = match index {
                _ if index >= early => (EARLY_UNTIL..1.0, buyer.pays),
                _ => (
                    if index < early / 2 { 0.0..RUSH_UNTIL } else { RUSH_UNTIL..early_until },
                    // Evenly spread, so that the queue keeps moving.
                    (index + 1) * early_payers / early > index * early_payers / early,
                ),
            };
            Part {
                buyer: Buyer { pays, ..buyer },
                comes_after: share(random.random_range(window)),
                dithers_for: share(HOLD * random.random_range(0.1..0.5)),
            }
        };
        Self {
            countdown: share(COUNTDOWN).min(Duration::from_secs(30)),
            draws_after: share(DRAW_AT),
            hold_seconds: share(HOLD).as_secs().max(1),
            parts: (0..).zip(crowd.everyone()).map(part).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_half_leaves_units_for_a_person() {
        for (units, buyers) in [(1, 1), (1, 80), (2, 1000), (20, 80), (500, 3)] {
            for mode in [Mode::Instant, Mode::Queue, Mode::Draw] {
                let parts = Script::new(&Crowd::new(buyers, 1), units, mode, 180, 1).parts;
                let early = parts.iter().filter(|part| part.buyer.pays && part.comes_after.as_secs() <= 90);
                assert!(early.count() < units as usize && parts.len() == buyers as usize, "{units} for {buyers}");
            }
        }
    }
}
