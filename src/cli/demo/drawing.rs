//! A draw as an onlooker checks it: from what the API publishes before and after.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::{Api, SALE, SLOW_REQUEST_LIMIT};
use super::plan::Plan;
use super::report::{line, number};
use crate::cli::draw::{self, Draw, Entry};
use crate::cli::output;

/// Entries are taken until the demo moves the draw from this time into the past.
pub const FAR_AHEAD: &str = "2999-01-01T00:00:00Z";
const LONG_AGO: &str = "2000-01-01T00:00:00Z";

#[derive(Deserialize)]
struct Page {
    data: Vec<Entry>,
    next: Option<String>,
}

/// Prints the seed's hash, and answers it.
pub async fn announce(api: &Api, plan: &Plan) -> Result<String> {
    let sale = api.sale().await?;
    ensure!(sale["draw"]["seed"].is_null(), "the sale shows its seed before the draw");
    let hash = published(&sale, "seed_hash")?;
    plan.say(&line("seed's hash", format!("{hash}, published before any entry")))?;
    Ok(hash)
}

/// Answers the rank of each of the entries.
pub async fn draw_and_check(
    api: &Api,
    plan: &Plan,
    announced_hash: &str,
    entered: &[&str],
) -> Result<HashMap<String, i64>> {
    let spinner = output::progress("drawing");
    let request = api.request(Method::PUT, &format!("sales/{SALE}")).json(&json!({"draws_at": LONG_AGO}));
    let sale = api.as_admin(request.timeout(SLOW_REQUEST_LIMIT)).await.context("cannot draw")?;
    let (seed_hash, seed) = (published(&sale, "seed_hash")?, published(&sale, "seed")?);
    let draw = Draw { sale: SALE.into(), seed_hash, seed, entries: entries(api).await? };
    drop(spinner);
    plan.say(&line("seed", format!("{}, published with the draw", draw.seed)))?;

    if let Some(fault) = draw::fault(&draw, Some(announced_hash)) {
        bail!("the draw is NOT as published: {fault}");
    }
    let ranks: HashMap<String, i64> = draw.entries.into_iter().map(|entry| (entry.id, entry.rank)).collect();
    ensure!(
        ranks.len() == entered.len() && entered.iter().all(|id| ranks.contains_key(*id)),
        "the draw is NOT among those who entered: {} did, and it lists {}",
        entered.len(),
        ranks.len()
    );
    let count = number(ranks.len() as u64);
    plan.say(&line("draw", format!("{count} entries; the seed has that hash, and gives the published order")))?;
    Ok(ranks)
}

async fn entries(api: &Api) -> Result<Vec<Entry>> {
    let (mut entries, mut after) = (Vec::new(), Some(String::new()));
    while let Some(cursor) = after {
        let page = api.read(&format!("sales/{SALE}/draw?limit=1000&after={cursor}")).await;
        let page: Page = serde_json::from_value(page.context("cannot read the draw")?)?;
        entries.extend(page.data);
        after = page.next;
    }
    Ok(entries)
}

fn published(sale: &Value, field: &str) -> Result<String> {
    let text = &sale["draw"][field];
    ensure!(text.is_string(), "the sale's draw shows no {field}");
    Ok(output::cell(text))
}
