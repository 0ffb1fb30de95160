//! Finds out when service is back: every API process takes a hold and a payment, and workers serve a queue.

use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;

use super::Clients;
use crate::catalog::{PLENTIFUL, POPULAR, PROBE};
use crate::history::{Answer, Cart, Item, Line, Route, State, Terms, Verb};
use crate::system::TIMEOUT;

/// Beyond every other buyer.
const FIRST_BUYER: u32 = 1 << 31;

pub async fn until_served(clients: &Clients) -> Result<()> {
    let routes = (0..clients.apis.len()).map(Route::Api);
    // The lanes that the crowd uses too, since one of them could be stuck by itself.
    let purchases = routes.flat_map(|route| [purchase(clients, route, None), purchase(clients, route, Some(POPULAR))]);
    tokio::try_join!(try_join_all(purchases), pass_queue(clients))?;
    Ok(())
}

async fn purchase(clients: &Clients, route: Route, sale: Option<Item>) -> Result<()> {
    let order = place(clients, sale);
    insist(clients, order, Verb::Reserve, route).await?;
    insist(clients, order, Verb::Confirm(0), route).await.map(drop)
}

async fn pass_queue(clients: &Clients) -> Result<()> {
    let order = place(clients, Some(PROBE));
    let mut state = insist(clients, order, Verb::Reserve, Route::Api(0)).await?;
    while state == Some(State::Queued) {
        tokio::time::sleep(Duration::from_millis(25)).await;
        state = insist(clients, order, Verb::Read, Route::Api(0)).await?;
    }
    Ok(())
}

fn place(clients: &Clients, sale: Option<Item>) -> u32 {
    let lines = [Line { item: sale.unwrap_or(PLENTIFUL[0]), units: 1 }, Line::default()];
    clients.place(|order| Cart {
        terms: Terms { buyer: FIRST_BUYER + order, sale, lines },
        hold_seconds: 1,
        waitlist: false,
    })
}

/// None for a refusal, which the checker will object to.
async fn insist(clients: &Clients, order: u32, verb: Verb, route: Route) -> Result<Option<State>> {
    loop {
        match clients.attempt(order, verb, route, TIMEOUT).await? {
            Answer::Done { view, .. } => return Ok(Some(view.state)),
            Answer::Refused(_) => return Ok(None),
            Answer::Unknown(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}
