//! Everything that was observed of one order.

use anyhow::{Context, Result};

use super::Whole;
use crate::history::{Attempt, Cart, Change, Order, Step, View};

#[derive(Clone)]
pub struct Story {
    pub cart: Cart,
    pub attempts: Vec<Attempt>,
    /// Its events, in the feed's order.
    pub steps: Vec<Step>,
    /// The payments of its `payment.unmatched` events.
    pub unmatched: Vec<u8>,
    pub stored: Option<View>,
}

impl Story {
    pub fn gather(orders: Vec<Order>, whole: &Whole) -> Result<Vec<Self>> {
        let begin =
            |Order { cart, attempts }| Self { cart, attempts, steps: Vec::new(), unmatched: Vec::new(), stored: None };
        let mut stories: Vec<Self> = orders.into_iter().map(begin).collect();
        for event in &whole.feed {
            match event.change {
                Change::Reservation(step) => of(&mut stories, step.view.order)?.steps.push(step),
                Change::Unmatched { order, payment } => of(&mut stories, order)?.unmatched.push(payment),
                _ => {}
            }
        }
        for &view in &whole.reservations {
            of(&mut stories, view.order)?.stored = Some(view);
        }
        Ok(stories)
    }

    pub fn tell(&self) -> String {
        let attempts = self.attempts.iter().map(|attempt| format!("  {attempt:?}\n"));
        let lines: String = attempts.chain(self.steps.iter().map(|step| format!("  {step:?}\n"))).collect();
        format!("  {:?}\n{lines}  unmatched: {:?}\n  stored: {:?}\n", self.cart, self.unmatched, self.stored)
    }
}

fn of(stories: &mut [Story], order: u32) -> Result<&mut Story> {
    stories.get_mut(order as usize).with_context(|| format!("nobody sent order-{order}"))
}

/// The first value that comes twice. An order has few.
pub fn repeated<T: PartialEq + Copy>(values: impl Iterator<Item = T> + Clone) -> Option<T> {
    let mut rest = values;
    while let Some(value) = rest.next() {
        if rest.clone().any(|other| other == value) {
            return Some(value);
        }
    }
    None
}
