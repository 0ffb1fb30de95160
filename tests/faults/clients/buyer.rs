//! What one buyer after another does: reserves, perhaps waits, then pays, gives up or walks away.

use std::time::Duration;

use anyhow::Result;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use tokio::time::sleep;

use super::{Clients, carts};
use crate::catalog::{POPULAR, SCARCE, can_sell_out};
use crate::history::{Answer, Cart, State, Verb};

pub async fn shop(clients: &Clients, mut random: SmallRng) -> Result<()> {
    while !clients.is_closing.get() {
        let (order, cart) = clients.place(|number| carts::choose(clients, number, &mut random));
        Visit { clients, order, cart, random: &mut random }.run().await?;
    }
    Ok(())
}

struct Visit<'a> {
    clients: &'a Clients,
    order: u32,
    cart: Cart,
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

    /// Version 0.1.0 has no exchange, and no key for an amendment.
    async fn maybe_new(&mut self, chance: f64, verb: Verb) -> Result<()> {
        if !self.clients.is_old_version.get() && self.random.random_bool(chance) {
            self.ask(verb).await?;
            self.maybe(0.3, verb).await?;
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
            return self.maybe(0.8, Verb::Release).await;
        }
        if self.cart.amended.iter().next().is_some() {
            self.maybe_new(0.15, Verb::Amend).await?;
        }
        match self.random.random_range(0..100) {
            0..55 => self.pay().await?,
            55..83 => self.maybe(1.0, Verb::Release).await?,
            83..87 => {
                let (clients, order, mut other) = (self.clients, self.order, SmallRng::from_rng(self.random));
                tokio::try_join!(self.pay(), clients.ask(order, Verb::Release, &mut other))?;
            }
            // At about the deadline, for a hold of one second.
            87..90 => {
                sleep(Duration::from_millis(self.random.random_range(900..1300))).await;
                self.pay().await?;
            }
            _ => {
                self.clients.leave_unpaid(self.order, &self.cart);
                return Ok(());
            }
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

    async fn pay(&mut self) -> Result<()> {
        let answer = self.ask(Verb::Confirm(0)).await?;
        self.maybe(0.03, Verb::Confirm(0)).await?;
        self.maybe(0.02, Verb::Confirm(1)).await?;
        let line = self.cart.first_line();
        let chance = if can_sell_out(line.item) { 0.7 } else { 0.15 };
        if !matches!(answer, Answer::Done { .. }) || !self.random.random_bool(chance) {
            return Ok(());
        }
        if !matches!(line.item, SCARCE | POPULAR) {
            self.maybe_new(0.3, Verb::Exchange).await?;
        }
        // At times one more than was bought. Refunds and returns keep scarce units moving.
        for key in 0..self.random.random_range(1..=line.units.quantity + 1) {
            let verbs: &[Verb] =
                if self.random.random_bool(0.6) { &[Verb::Refund(key)] } else { &[Verb::Ship(key), Verb::Return(key)] };
            for &verb in &verbs[..self.random.random_range(1..=verbs.len())] {
                self.ask(verb).await?;
                self.maybe(0.5, verb).await?;
            }
        }
        Ok(())
    }
}
