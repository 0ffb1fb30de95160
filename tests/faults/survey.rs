//! Reads the database once things have settled, through its public views.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::clients::Clients;
use crate::clients::http::Request;
use crate::history::{Figures, Item, Location, View};
use crate::system::TIMEOUT;
use crate::system::node::Node;
use crate::wire;

/// The longest hold, and the 10 seconds that workers may take over a mass of deadlines.
const TIME_TO_SETTLE: Duration = Duration::from_secs(12);

/// What is still open after that is left for the checker to name.
pub async fn let_settle(primary: &mut Node) -> Result<()> {
    let open = "select where exists (select from earmark.stock where held > 0)
                          or exists (select from earmark.reservations where state in ('queued', 'held'))";
    let started = Instant::now();
    while !primary.ask(open).await?.is_empty() && started.elapsed() < TIME_TO_SETTLE {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}

pub async fn reservations(primary: &mut Node) -> Result<Vec<View>> {
    let all = "select to_json(r) from (select id, state, version, buyer, sale, lines, created_at, expires_at, payment
                                       from earmark.reservations) r";
    primary.ask(all).await?.iter().map(|row| wire::view(row.get(0).unwrap_or_default())).collect()
}

/// Each item's figures at each location, from `earmark.stock` or as the sums of `earmark.ledger`.
pub async fn figures(primary: &mut Node, view: &str) -> Result<BTreeMap<(Item, Location), Figures>> {
    let sums = "sum(on_hand), sum(available), sum(in_sales), sum(held), sum(committed), sum(shortfall)";
    let mut items = BTreeMap::new();
    for row in primary.ask(&format!("select sku, {sums}, location from earmark.{view} group by sku, location")).await? {
        let figure =
            |column: usize| row.get(column).and_then(|text| text.parse().ok()).context("a figure is no number");
        let figures = Figures {
            on_hand: figure(1)?,
            available: figure(2)?,
            in_sales: figure(3)?,
            held: figure(4)?,
            committed: figure(5)?,
            shortfall: figure(6)?,
        };
        let text = |column: usize| row.get(column).unwrap_or_default();
        items.insert((wire::number(text(0))?, wire::location(text(7))?), figures);
    }
    Ok(items)
}

pub async fn last_position(primary: &mut Node) -> Result<usize> {
    Ok(primary.value("select coalesce(max(position), 0) from earmark.events").await?.parse()?)
}

pub async fn findings(clients: &Clients) -> Result<Vec<String>> {
    let audit = clients.insist(&Request::new("GET /v1/audit".into(), String::new()), TIMEOUT).await?;
    let audit: Value = serde_json::from_str(&audit.context("the audit was refused")?)?;
    Ok(audit["findings"].as_array().context("the audit lists no findings")?.iter().map(Value::to_string).collect())
}
