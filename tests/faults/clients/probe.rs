//! Finds out when service is back: every API process takes a hold and a payment, and workers serve a queue.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;

use super::Clients;
use crate::catalog::{PLENTIFUL, POPULAR, PROBE};
use crate::history::{Line, Route, State, Verb};
use crate::system::TIMEOUT;

/// Answers what was served last.
pub async fn until_served(clients: &Clients) -> Result<String> {
    let last = RefCell::new(String::new());
    let buy = async |route, stock, line| {
        let held_after = purchase(clients, route, line).await?;
        last.replace(format!("a purchase of {stock} by {route:?}, held after {held_after:.2?}"));
        anyhow::Ok(())
    };
    let queue = async {
        pass_queue(clients).await?;
        last.replace("a turn in a queue".into());
        Ok(())
    };
    // The lanes that the crowd uses too, since one of them could be stuck by itself.
    let lines = [("ordinary stock", Line::ordinary(PLENTIFUL[0], 1)), ("a sale's stock", Line::of_sale(POPULAR, 1))];
    let routes = clients.api_routes();
    let purchases = routes.into_iter().flat_map(|route| lines.map(|(stock, line)| buy(route, stock, line)));
    tokio::try_join!(try_join_all(purchases), queue)?;
    Ok(last.take())
}

/// Answers how long the hold took. The checker will object to a refusal.
async fn purchase(clients: &Clients, route: Route, line: Line) -> Result<Duration> {
    let (order, started) = (clients.place_alone(line, 1), Instant::now());
    clients.persist(order, Verb::Reserve, &[route], TIMEOUT).await?;
    let held_after = started.elapsed();
    clients.persist(order, Verb::Confirm(0), &[route], TIMEOUT).await?;
    Ok(held_after)
}

async fn pass_queue(clients: &Clients) -> Result<()> {
    let order = clients.place_alone(Line::of_sale(PROBE, 1), 1);
    clients.persist(order, Verb::Reserve, &[Route::Api(0)], TIMEOUT).await?;
    let state = clients.wait_for_turn(order, &[Route::Api(0)], TIMEOUT).await?;
    ensure!(matches!(state, Some(State::Held | State::Expired)), "the probe's turn in a queue ended as {state:?}");
    Ok(())
}
