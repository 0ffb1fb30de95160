//! A workload's headline figures.

use serde::{Deserialize, Serialize};

use super::numbers::{grouped, ranged};
use crate::sample::Spread;

#[derive(Serialize, Deserialize)]
pub struct Figure {
    name: String,
    /// `None` where a contender was left out, or the system does not say.
    measured: Option<String>,
}

impl Figure {
    pub fn new(name: &str, unit: &str, value: Option<Spread>) -> Self {
        let show = |number: f64| match unit {
            "×" | "s" => format!("{number:.2}"),
            "ms" | "µs" => format!("{number:.1}"),
            _ => grouped(number),
        };
        Self { name: name.to_owned(), measured: value.map(|value| ranged(value, unit, show)) }
    }

    pub fn ratio(name: &str, ratio: Option<Spread>) -> Self {
        Self::new(name, "×", ratio)
    }

    pub(super) fn cells(&self) -> Option<[String; 2]> {
        Some([self.name.clone(), self.measured.clone()?])
    }
}
