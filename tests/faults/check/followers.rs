//! Holds what the webhook's receiver and the broker got against the feed.

use std::collections::HashMap;

use super::{Check, Rule, Whole};
use crate::history::Arrival;
use crate::wire;

pub const CHECKS: &[Check<Whole>] = &[
    Check {
        rule: Rule::EventMissing,
        find: |whole| at_either(whole, missing),
        plant: |whole| {
            whole.arrivals[0].1.retain(|arrival| arrival.position != 2);
            Some(())
        },
    },
    Check {
        rule: Rule::EventChanged,
        find: |whole| at_either(whole, changed),
        plant: |whole| {
            whole.arrivals[1].1.last_mut()?.digest ^= 1;
            Some(())
        },
    },
    Check {
        rule: Rule::EventReordered,
        find: |whole| at_either(whole, reordered),
        plant: |whole| {
            whole.arrivals[1].1.reverse();
            Some(())
        },
    },
];

fn at_either(whole: &Whole, find: fn(&Whole, &[Arrival]) -> Option<String>) -> Option<String> {
    whole.arrivals.iter().find_map(|(name, arrivals)| Some(format!("at {name}, {}", find(whole, arrivals)?)))
}

/// An event may come again at any time.
fn first_arrivals(whole: &Whole, arrivals: &[Arrival]) -> Vec<usize> {
    let mut is_new = vec![true; whole.feed.len() + 1];
    let is_first = |position: &usize| is_new.get_mut(*position).is_some_and(std::mem::take);
    arrivals.iter().map(|arrival| arrival.position).filter(is_first).collect()
}

fn missing(whole: &Whole, arrivals: &[Arrival]) -> Option<String> {
    let count = whole.feed.len() - first_arrivals(whole, arrivals).len();
    (count > 0).then(|| format!("{count} events never came"))
}

fn changed(whole: &Whole, arrivals: &[Arrival]) -> Option<String> {
    let in_feed = |arrival: &Arrival| whole.feed.get(arrival.position - 1).map(wire::digest);
    let changed = arrivals.iter().find(|arrival| in_feed(arrival) != Some(arrival.digest))?;
    Some(format!("event {} is not the feed's", changed.position))
}

fn reordered(whole: &Whole, arrivals: &[Arrival]) -> Option<String> {
    let mut latest = HashMap::new();
    first_arrivals(whole, arrivals).into_iter().find_map(|position| {
        let former = latest.insert(whole.feed[position - 1].subject_digest, position)?;
        (former > position).then(|| format!("event {former} came before its subject's {position}"))
    })
}
