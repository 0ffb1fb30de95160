//! What webhooks cost the holds when they want none of their events.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use anyhow::Result;
use axum::http::StatusCode;
use serde_json::json;

use super::CONNECTIONS;
use super::webhooks::Webhook;
use crate::load::traffic::{HOT, holds};
use crate::report::{Figure, Section};
use crate::sample::{Series, Spread};
use crate::stage::{PLENTY, Shop, Stage, wait_until};

const WEBHOOKS: usize = 100;
const UNMATCHED: &str = "select earmark.reserve('late', 'late', 'spare'), earmark.release('late'),
                                earmark.confirm('late', 'payment')";

pub async fn run(stage: &Stage) -> Result<Section> {
    let (mut without, mut with) = (Series::new("Holds, no webhook"), Series::new(&format!("Holds, {WEBHOOKS}")));
    let mut delays = Vec::new();
    for _ in 0..stage.options.rounds(3) {
        for (series, count) in [(&mut without, 0), (&mut with, WEBHOOKS)] {
            let shop = Shop::earmark(stage).await?;
            shop.open_sale(HOT, PLENTY).await?;
            shop.sql()?.batch_execute("select earmark.import_counts('{spare}', '{1}')").await?;
            let mut webhooks = Vec::new();
            for _ in 0..count {
                webhooks
                    .push(Webhook::open(&shop, StatusCode::NO_CONTENT, json!({"types": ["payment.unmatched"]})).await?);
            }
            series.push(shop.measure(CONNECTIONS, |orders| holds(orders, HOT)).await?);
            let started = Instant::now();
            shop.sql()?.batch_execute(UNMATCHED).await?;
            let all_have_it = async || Ok(webhooks.iter().all(|webhook| webhook.requests.load(Relaxed) == 1));
            wait_until("the webhooks to arrive", all_have_it).await?;
            delays.extend((count > 0).then(|| started.elapsed().as_secs_f64()));
            drop(webhooks);
            shop.close().await?;
        }
    }
    Ok(Section {
        title: "Webhooks that want other events".into(),
        method: format!(
            "{CONNECTIONS} connections take holds of one hot item, in turn without a webhook and with {WEBHOOKS} that \
             want only `payment.unmatched`. One such event follows the holds."
        ),
        figures: vec![
            Figure::ratio("holds with the webhooks ÷ without", Some(with.over(&without))),
            Figure::new("the last webhook has the event after", "s", Some(Spread::of(delays))),
        ],
        rates: vec![without, with],
        ..Section::default()
    })
}
