//! Decides whether a request may join its lane.
//!
//! A lane takes a burst whole. Once it has filled up or fallen behind, the load is more than a burst,
//! and a long queue would serve no more requests than a short one, only later. So from then until it
//! has caught up, a lane of reserves keeps just enough to fill its batches.

use std::time::Duration;

use super::{Kind, MAX_WEIGHT};

/// Requests that may wait in one lane.
pub const LANE_CAPACITY: usize = 10_000;
/// Where all lanes of a kind hold this many, only short lanes take more, up to twice as many.
pub const SHARED_CAPACITY: usize = 30_000;
/// In weight. A lane as short as this is never shed for its delay, or for the length of others.
pub const SHORT: usize = 4 * MAX_WEIGHT;
const TOO_FAR_BEHIND: Duration = Duration::from_secs(2);

/// What waits in a lane for its first try. Requests that a lock has held up are no part of it.
#[derive(Default)]
pub struct Load {
    requests: usize,
    weight: usize,
    is_overloaded: bool,
}

impl Load {
    pub fn has_room(&mut self, kind: Kind, longest_wait: Duration, in_all_lanes: usize) -> bool {
        if self.weight < SHORT {
            return in_all_lanes < 2 * SHARED_CAPACITY;
        }
        let is_full = self.requests >= LANE_CAPACITY || in_all_lanes >= SHARED_CAPACITY;
        // The other kinds finish what has begun, so they wait for as long as there is room.
        self.is_overloaded |= kind == Kind::Reserve && (is_full || longest_wait >= TOO_FAR_BEHIND);
        !is_full && !self.is_overloaded
    }

    pub fn weight(&self) -> usize {
        self.weight
    }

    pub fn add(&mut self, weight: usize) {
        self.requests += 1;
        self.weight += weight;
    }

    pub fn remove(&mut self, weight: usize) {
        self.requests -= 1;
        self.weight -= weight;
        self.is_overloaded &= self.requests > 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of 20,000 get in.
    fn offer(load: &mut Load, kind: Kind, longest_wait_ms: u64, elsewhere: usize) -> usize {
        let mut try_one = || {
            let accepted = load.has_room(kind, Duration::from_millis(longest_wait_ms), elsewhere + load.requests);
            accepted.then(|| load.add(1))
        };
        (0..20_000).filter_map(|_| try_one()).count()
    }

    #[test]
    fn room_depends_on_the_kind_the_delay_and_the_other_lanes() {
        for (kind, longest_wait_ms, elsewhere, room) in [
            (Kind::Reserve, 0, 0, LANE_CAPACITY),
            (Kind::Reserve, 1900, 0, LANE_CAPACITY),
            (Kind::Reserve, 2000, 0, SHORT),
            (Kind::Confirm, 5000, 0, LANE_CAPACITY),
            (Kind::Release, 5000, 0, LANE_CAPACITY),
            (Kind::Reserve, 0, SHARED_CAPACITY, SHORT),
            (Kind::Reserve, 0, 2 * SHARED_CAPACITY, 0),
        ] {
            let accepted = offer(&mut Load::default(), kind, longest_wait_ms, elsewhere);
            assert_eq!(accepted, room, "{kind:?} after {longest_wait_ms} ms, with {elsewhere} elsewhere");
        }
    }

    #[test]
    fn an_overloaded_lane_stays_short_until_it_has_caught_up() {
        let mut load = Load::default();
        offer(&mut load, Kind::Reserve, 0, 0);
        for (left, room) in [(5000, 0), (1000, SHORT - 1000), (0, LANE_CAPACITY)] {
            (left..load.requests).for_each(|_| load.remove(1));
            assert_eq!(offer(&mut load, Kind::Reserve, 0, 0), room, "with {left} left");
        }
    }
}
