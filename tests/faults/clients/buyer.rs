//! What one buyer after another does: reserves, perhaps waits, then pays, gives up or walks away.

use std::time::Duration;

use anyhow::Result;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use tokio::time::sleep;

use super::Clients;
use crate::catalog::{PLENTIFUL, POPULAR, SCARCE, can_sell_out};
use crate::history::{Answer, Cart, Item, Line, State, Terms, Verb, View};

pub async fn shop(clients: &Clients, mut random: SmallRng) -> Result<()> {
    while !clients.is_closing.get() {
        let order = clients.place(|number| choose_cart(number, clients.drop.get(), &mut random));
        Visit { clients, order, random: &mut random }.run().await?;
    }
    Ok(())
}

fn choose_cart(order: u32, drop: Item, random: &mut SmallRng) -> Cart {
    let units = random.random_range(1..=2);
    let (some, one, none) = (|item| Line { item, units }, |item| Line { item, units: 1 }, Line::default());
    let (sale, lines, waitlist) = match random.random_range(0..100) {
        0..30 => (Some(POPULAR), [some(POPULAR), none], false),
        30..45 => (None, [some(PLENTIFUL[0]), none], false),
        45..57 => (None, PLENTIFUL.map(some), false),
        57..65 => (None, [one(PLENTIFUL[1]), some(SCARCE)], false),
        65..70 => (None, [one(SCARCE), none], true),
        _ => (Some(drop), [one(drop), none], random.random_bool(0.2)),
    };
    // Neighbouring orders share buyers, and so race for one limit.
    let buyer = order / 8 + random.random_range(0..3);
    Cart { terms: Terms { buyer, sale, lines }, hold_seconds: random.random_range(1..=2), waitlist }
}

struct Visit<'a> {
    clients: &'a Clients,
    order: u32,
    random: &'a mut SmallRng,
}

impl Visit<'_> {
    async fn ask(&mut self, verb: Verb) -> Result<Answer> {
        self.clients.ask(self.order, verb, self.random).await
    }

    async fn maybe(&mut self, chance: f64, verb: Verb) -> Result<()> {
        if self.random.random_bool(chance) {
            self.ask(verb).await?;
        }
        Ok(())
    }

    async fn run(mut self) -> Result<()> {
        let view = match self.ask(Verb::Reserve).await? {
            Answer::Done { view, .. } => view,
            Answer::Refused(_) => return Ok(()),
            Answer::Unknown(_) => return self.maybe(0.5, Verb::Release).await,
        };
        self.maybe(0.03, Verb::Reserve).await?;
        if view.state == State::Queued && !self.wait_in_queue().await? {
            self.maybe(0.03, Verb::Confirm(0)).await?;
            return self.maybe(0.9, Verb::Release).await;
        }
        match self.random.random_range(0..100) {
            0..55 => self.pay(view).await?,
            55..83 => self.maybe(1.0, Verb::Release).await?,
            83..87 => {
                let (clients, order, mut other) = (self.clients, self.order, SmallRng::from_rng(self.random));
                tokio::try_join!(self.pay(view), clients.ask(order, Verb::Release, &mut other))?;
            }
            // At about the deadline, for a hold of one second.
            87..90 => {
                sleep(Duration::from_millis(self.random.random_range(900..1300))).await;
                self.pay(view).await?;
            }
            _ => return Ok(()),
        }
        self.maybe(0.02, Verb::Reserve).await?;
        self.maybe(0.03, Verb::Read).await
    }

    /// Whether the wait ended in a hold.
    async fn wait_in_queue(&mut self) -> Result<bool> {
        for _ in 0..2 {
            sleep(Duration::from_millis(100)).await;
            match self.ask(Verb::Read).await? {
                Answer::Done { view, .. } if view.state != State::Queued => return Ok(view.state == State::Held),
                _ => {}
            }
        }
        Ok(false)
    }

    async fn pay(&mut self, view: View) -> Result<()> {
        let answer = self.ask(Verb::Confirm(0)).await?;
        self.maybe(0.03, Verb::Confirm(0)).await?;
        self.maybe(0.02, Verb::Confirm(1)).await?;
        let line = view.terms.lines[0];
        // Refunds keep scarce units moving.
        let chance = if can_sell_out(line.item) { 0.5 } else { 0.04 };
        if matches!(answer, Answer::Done { .. }) && self.random.random_bool(chance) {
            // At times one more than was bought.
            for key in 0..self.random.random_range(1..=line.units + 1) {
                self.ask(Verb::Refund(key)).await?;
                self.maybe(0.5, Verb::Refund(key)).await?;
            }
        }
        Ok(())
    }
}
