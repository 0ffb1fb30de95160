//! Finds out when service is back: every API process takes a hold and a payment, and workers serve a queue.

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;

use super::Clients;
use crate::catalog::{PLENTIFUL, POPULAR, PROBE};
use crate::history::{Line, Route, State, Verb};
use crate::system::TIMEOUT;

pub async fn until_served(clients: &Clients) -> Result<()> {
    // The lanes that the crowd uses too, since one of them could be stuck by itself.
    let lines = [Line::ordinary(PLENTIFUL[0], 1), Line::of_sale(POPULAR, 1)];
    let purchases = clients.api_routes().into_iter().flat_map(|route| lines.map(|line| purchase(clients, route, line)));
    tokio::try_join!(try_join_all(purchases), pass_queue(clients))?;
    Ok(())
}

/// The checker will object to a refusal.
async fn purchase(clients: &Clients, route: Route, line: Line) -> Result<()> {
    let order = clients.place_alone(line, 1);
    clients.persist(order, Verb::Reserve, &[route], TIMEOUT).await?;
    clients.persist(order, Verb::Confirm(0), &[route], TIMEOUT).await.map(drop)
}

async fn pass_queue(clients: &Clients) -> Result<()> {
    let order = clients.place_alone(Line::of_sale(PROBE, 1), 1);
    clients.persist(order, Verb::Reserve, &[Route::Api(0)], TIMEOUT).await?;
    let state = clients.wait_for_turn(order, &[Route::Api(0)], TIMEOUT).await?;
    ensure!(matches!(state, Some(State::Held | State::Expired)), "the probe's turn in a queue ended as {state:?}");
    Ok(())
}
