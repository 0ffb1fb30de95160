//! A figure, the floor that it must reach and the aim that it should.

use serde::{Deserialize, Serialize};

use super::section::ranged;
use crate::sample::Spread;

#[derive(Serialize, Deserialize)]
pub struct Goal {
    figure: String,
    unit: String,
    measured: String,
    median: Option<f64>,
    more_is_better: bool,
    floor: Option<f64>,
    aim: Option<f64>,
}

impl Goal {
    /// A ratio that should be high; `None` where a contender was left out.
    pub fn ratio(figure: &str, ratio: Option<Spread>) -> Self {
        Self { more_is_better: true, ..Self::at_most(figure, "×", ratio) }
    }

    pub fn at_least(figure: &str, unit: &str, value: Option<Spread>) -> Self {
        Self { more_is_better: true, ..Self::at_most(figure, unit, value) }
    }

    pub fn at_most(figure: &str, unit: &str, value: Option<Spread>) -> Self {
        let decimals = if matches!(unit, "×" | "s") { 2 } else { 0 };
        let decimals = if unit == "ms" { 1 } else { decimals };
        let show = |value| ranged(value, unit, |number| format!("{number:.decimals$}"));
        Self {
            figure: figure.to_owned(),
            unit: unit.to_owned(),
            measured: value.map_or("not measured".to_owned(), show),
            median: value.map(|value| value.median),
            more_is_better: false,
            floor: None,
            aim: None,
        }
    }

    /// A count of things that must never happen.
    pub fn none_of(figure: &str, count: Option<u64>) -> Self {
        Self::at_most(figure, "", count.map(|count| Spread::of([count as f64]))).floor(0.0)
    }

    pub fn floor(mut self, floor: f64) -> Self {
        self.floor = Some(floor);
        self
    }

    pub fn aim(mut self, aim: f64) -> Self {
        self.aim = Some(aim);
        self
    }

    pub(super) fn cells(&self) -> [String; 4] {
        let (floor, aim) = (self.verdict(self.floor), self.verdict(self.aim));
        [self.figure.clone(), self.measured.clone(), floor, aim]
    }

    fn verdict(&self, bound: Option<f64>) -> String {
        let Some(bound) = bound else {
            return String::new();
        };
        let shown = format!("{} {}", (bound * 10.0).round() / 10.0, self.unit);
        let shown = shown.trim_end();
        match self.median {
            None => shown.to_owned(),
            Some(median) if median == bound || (median > bound) == self.more_is_better => {
                format!("{shown}: met")
            }
            Some(_) => format!("{shown}: **missed**"),
        }
    }
}
