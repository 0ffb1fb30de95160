//! How fast single webhooks go out, and what a dead endpoint costs the holds.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::http::StatusCode;
use bytes::Bytes;
use reqwest::Method;
use serde_json::json;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::CONNECTIONS;
use crate::load::traffic::{HOT, holds};
use crate::report::{Figure, Section, Table, grouped};
use crate::sample::{Series, Spread};
use crate::stage::{PLENTY, Shop, Stage, wait_until};

/// Longer than the fill and the rounds together.
const HOLD_SECONDS: i32 = 7200;

pub async fn run(stage: &Stage) -> Result<Section> {
    let (sent, waiting): (u64, u64) = stage.options.size((50_000, 1_000_000), (2000, 10_000));
    let shop = Shop::earmark(stage).await?;
    shop.open_sale(HOT, PLENTY).await?;
    shop.fill(HOT, waiting, || HOLD_SECONDS).await?;
    shop.finish_backlog().await?;
    shop.sql()?.batch_execute("vacuum analyze").await?;

    let mut table = Table::new(&["round", "single webhooks a second"]);
    let mut rates = Vec::new();
    for round in 1..=stage.options.rounds(3) {
        let rate = deliver(&shop, sent).await?;
        table.push([round.to_string(), grouped(rate)]);
        rates.push(rate);
    }

    let (mut without, mut with_dead) = (Series::new("Holds, no webhook"), Series::new("Holds, a dead endpoint"));
    for _ in 0..stage.options.rounds(3) {
        without.push(shop.measure(CONNECTIONS, |orders| holds(orders, HOT)).await?);
        let dead = Webhook::open(&shop, StatusCode::INTERNAL_SERVER_ERROR, json!({"after": 0})).await?;
        wait_until("the breaker to open", async || Ok(dead.read().await?["state"] == "failing")).await?;
        with_dead.push(shop.measure(CONNECTIONS, |orders| holds(orders, HOT)).await?);
        ensure!(dead.read().await?["lag"].as_u64() >= Some(waiting), "too few events were waiting");
        dead.delete().await?;
    }
    shop.close_without_audit().await?;

    let single = Figure::new("single webhooks a second", "", Some(Spread::of(rates)));
    let kept = Figure::ratio("holds with a dead endpoint ÷ without", Some(with_dead.over(&without)));
    Ok(Section {
        title: "Webhooks".into(),
        method: format!(
            "One webhook with the default settings posts {} stored events, one to a request, to a receiver on \
             loopback; the time runs until the last is recorded. Then {CONNECTIONS} connections take holds of one \
             hot item, in turn without a webhook and with one that answers 500 and has {} events or more waiting.",
            grouped(sent as f64),
            grouped(waiting as f64)
        ),
        rates: vec![without, with_dead],
        table,
        figures: vec![single, kept],
        ..Section::default()
    })
}

/// Has the newest `count` events delivered, and answers how many went in a second.
async fn deliver(shop: &Shop<'_>, count: u64) -> Result<f64> {
    let newest = "select last_position from earmark_core.feeds where shop = 'default'";
    let newest: i64 = shop.sql()?.query_one(newest, &[]).await?.get(0);
    let started = Instant::now();
    let webhook = Webhook::open(shop, StatusCode::NO_CONTENT, json!({"after": newest as u64 - count})).await?;
    wait_until("the webhooks to arrive", async || Ok(webhook.requests.load(Relaxed) >= count)).await?;
    wait_until("the webhooks to be recorded", async || Ok(webhook.read().await?["lag"] == 0)).await?;
    let rate = count as f64 / started.elapsed().as_secs_f64();
    ensure!(webhook.read().await?["last_error"].is_null(), "a delivery failed");
    webhook.delete().await?;
    Ok(rate)
}

/// A webhook, and its receiver, which gives every request the same answer.
pub struct Webhook<'a> {
    shop: &'a Shop<'a>,
    path: String,
    pub requests: Arc<AtomicU64>,
    _receiver: AbortOnDropHandle<std::io::Result<()>>,
}

impl<'a> Webhook<'a> {
    pub async fn open(shop: &'a Shop<'a>, answer: StatusCode, mut body: serde_json::Value) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        body["url"] = format!("http://{}/", listener.local_addr()?).into();
        let requests = Arc::<AtomicU64>::default();
        let counter = requests.clone();
        let router = Router::new().fallback(async move |_: Bytes| {
            counter.fetch_add(1, Relaxed);
            answer
        });
        let receiver = AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, router).into_future()));
        let created = shop.request(Method::POST, "/v1/webhooks", |post| post.json(&body)).await?;
        let path = format!("/v1/webhooks/{}", created["id"].as_str().context("a webhook without an id")?);
        Ok(Self { shop, path, requests, _receiver: receiver })
    }

    async fn read(&self) -> Result<serde_json::Value> {
        self.shop.request(Method::GET, &self.path, |get| get).await
    }

    async fn delete(self) -> Result<()> {
        self.shop.request(Method::DELETE, &self.path, |delete| delete).await.map(drop)
    }
}
