//! Checks the feed as a whole.

use super::{Check, Rule, Whole};
use crate::history::{Change, Event};

pub const CHECKS: &[Check<Whole>] = &[
    Check {
        rule: Rule::EventMissing,
        find: |whole| Some(format!("no event is at {}", 1 + positions(whole).iter().skip(1).position(|n| *n == 0)?)),
        plant: |whole| (whole.feed.len() > 2).then(|| whole.feed.remove(1)).map(drop),
    },
    Check {
        rule: Rule::EventDoubled,
        find: |whole| Some(format!("two events are at {}", positions(whole).iter().position(|n| *n > 1)?)),
        plant: |whole| {
            whole.feed.push(*whole.feed.last()?);
            Some(())
        },
    },
    Check {
        rule: Rule::EventReordered,
        find: |whole| {
            let pair = whole.feed.windows(2).find(|pair| pair[0].position > pair[1].position)?;
            Some(format!("{} comes before {}", pair[0].position, pair[1].position))
        },
        plant: |whole| (whole.feed.len() > 1).then(|| whole.feed.swap(0, 1)),
    },
    Check {
        rule: Rule::EventChanged,
        find: |whole| {
            let (index, seen) = whole.followed.iter().enumerate().find(|(i, seen)| whole.feed.get(*i) != Some(seen))?;
            Some(format!("the reader saw {seen:?}, and the feed now has {:?}", whole.feed.get(index)))
        },
        plant: |whole| {
            whole.followed.first_mut()?.digest ^= 1;
            Some(())
        },
    },
    Check {
        rule: Rule::Lost,
        find: |whole| Some(format!("booking-{} has no event", bookings(whole).iter().position(|n| *n == 0)?)),
        plant: |whole| {
            whole.feed.iter_mut().find(|event| booking(event).is_some())?.change = Change::Other;
            Some(())
        },
    },
    Check {
        rule: Rule::Doubled,
        find: |whole| Some(format!("booking-{} was made twice", bookings(whole).iter().position(|n| *n > 1)?)),
        plant: |whole| {
            whole.feed.last_mut()?.change = Change::Booked { number: 0, on_hand: 0 };
            Some(())
        },
    },
];

fn positions(whole: &Whole) -> Vec<u32> {
    tally(0, whole.feed.iter().map(|event| event.position))
}

fn bookings(whole: &Whole) -> Vec<u32> {
    tally(whole.bookings.len(), whole.feed.iter().filter_map(booking))
}

fn booking(event: &Event) -> Option<usize> {
    if let Change::Booked { number, .. } = event.change { Some(number) } else { None }
}

/// How often each number comes, from 0 to the highest, and for `least` of them in any case.
fn tally(least: usize, numbers: impl Iterator<Item = usize>) -> Vec<u32> {
    let mut counts = vec![0; least];
    for number in numbers {
        counts.resize(counts.len().max(number + 1), 0);
        counts[number] += 1;
    }
    counts
}
