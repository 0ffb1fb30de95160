//! Numbers as the report writes them.

use crate::sample::Spread;

/// The median, and the range where there is one.
pub(super) fn ranged(spread: Spread, unit: &str, show: impl Fn(f64) -> String) -> String {
    let median = format!("{} {unit}", show(spread.median));
    let (median, low, high) = (median.trim_end(), show(spread.low), show(spread.high));
    match low == high {
        true => median.to_owned(),
        false => format!("{median} ({low}–{high})"),
    }
}

/// A number that is not negative, rounded, with commas.
pub fn grouped(number: f64) -> String {
    let mut digits = format!("{number:.0}");
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    digits
}

pub fn millis(ms: f64) -> String {
    let decimals = if ms < 10.0 { 2 } else { usize::from(ms < 100.0) };
    format!("{ms:.decimals$} ms")
}
