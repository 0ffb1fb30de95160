//! Orders are brought over from another system, beside taking the same orders as holds.

use std::ops::Range;
use std::time::Instant;

use anyhow::{Result, ensure};
use bytes::Bytes;
use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use super::{CONNECTIONS, drop};
use crate::load::Ids;
use crate::load::traffic::{Call, Goods, HOT, Hold, each};
use crate::report::{Figure, Section, grouped};
use crate::sample::Spread;
use crate::stage::{PLENTY, Shop, Stage, UNTIL_DONE};

const MAX_BYTES: usize = 1 << 20;
const HELD_OF_TEN: u64 = 3;
const BETWEEN_ORDERS: TimeDelta = TimeDelta::milliseconds(6);
/// Longer than the workload.
const HOLD: TimeDelta = TimeDelta::hours(2);
const STORED: &str = "select (select count(distinct created_at) from earmark.reservations where sale = $1),
                             (select count(*) from earmark.events where type = 'earmark.reservation.adopted')";

pub async fn run(stage: &Stage) -> Result<Section> {
    let count: u64 = stage.options.size(100_000, 6000);
    let mut rounds = Vec::new();
    for _ in 0..stage.options.rounds(3) {
        let (held, adopted) = (hold(stage, count).await?, adopt(stage, count).await?);
        eprintln!("  held in {held:.2} s, adopted in {adopted:.2} s");
        rounds.push((held, adopted));
    }
    let spread = |figure: fn(&(f64, f64)) -> f64| Some(Spread::of(rounds.iter().map(figure)));
    Ok(Section {
        title: "Adopting orders".into(),
        method: format!(
            "{} orders of one hot item, each with a buyer and a time of its own, are adopted in calls of up to 1 MiB, \
             one after another. {HELD_OF_TEN} in 10 are held, and the rest paid. For comparison {CONNECTIONS} \
             connections hold the same orders. Both clocks run until the events are numbered.",
            grouped(count as f64)
        ),
        figures: vec![
            Figure::new("adopting takes", "s", spread(|&(_, adopted)| adopted)),
            Figure::new("holding takes", "s", spread(|&(held, _)| held)),
            Figure::ratio("time to adopt ÷ time to hold", spread(|(held, adopted)| adopted / held)),
        ],
        ..Section::default()
    })
}

/// The seconds that it takes.
async fn hold(stage: &Stage, count: u64) -> Result<f64> {
    let (shop, orders) = open(stage, count).await?;
    let calls = each(orders, |order| Call::Hold(Hold::new(order, Goods::Offer(HOT))));
    let tally = shop.run(CONNECTIONS, calls, UNTIL_DONE).await?.all_granted()?;
    let held = shop.item_figure(HOT.sku, "held").await?;
    ensure!(held == count, "{count} holds took {held} units");
    shop.close().await?;
    Ok(tally.elapsed.as_secs_f64())
}

/// The seconds that it takes.
async fn adopt(stage: &Stage, count: u64) -> Result<f64> {
    let (shop, orders) = open(stage, count).await?;
    let bodies = bodies(shop.ids, orders.clone())?;
    let (started, mut adopted) = (Instant::now(), 0);
    for body in &bodies {
        adopted += post(&shop, body).await?["adopted"].as_u64().unwrap_or_default();
    }
    shop.finish_backlog().await?;
    let took = started.elapsed().as_secs_f64();

    ensure!(adopted == count, "{adopted} of {count} orders were adopted");
    let repeat = post(&shop, &bodies[0]).await?;
    ensure!(repeat["adopted"] == 0, "a repeat answered {repeat}");
    check(&shop, orders).await?;
    shop.close().await?;
    Ok(took)
}

/// Warms up in another sale, and returns the orders to be measured.
async fn open(stage: &Stage, count: u64) -> Result<(Shop<'_>, Range<u64>)> {
    let shop = Shop::earmark(stage).await?;
    let orders = shop.orders.take(count);
    shop.open_sale(HOT, PLENTY).await?;
    drop::warm_up(&shop).await?;
    Ok((shop, orders))
}

async fn post(shop: &Shop<'_>, body: &Bytes) -> Result<Value> {
    let json = |post: RequestBuilder| post.header("content-type", "application/json").body(body.clone());
    shop.request(Method::POST, "/v1/adoptions", json).await
}

fn is_held(order: u64) -> bool {
    order % 10 < HELD_OF_TEN
}

fn bodies(ids: Ids, orders: Range<u64>) -> Result<Vec<Bytes>> {
    let body = |list: &[u8]| Bytes::from([br#"{"reservations":["#, &list[1..], b"]}"].concat());
    let (room, now) = (MAX_BYTES - body(b",").len(), Utc::now());
    let (mut bodies, mut list) = (Vec::new(), Vec::new());
    for order in orders.clone() {
        let mut entry = vec![b','];
        old_order(ids, order, now - BETWEEN_ORDERS * (orders.end - order) as i32).render(ids, &mut entry)?;
        if list.len() + entry.len() > room {
            bodies.push(body(&std::mem::take(&mut list)));
        }
        list.extend(entry);
    }
    bodies.push(body(&list));
    Ok(bodies)
}

fn old_order(ids: Ids, order: u64, created: DateTime<Utc>) -> Hold {
    let text = |time: DateTime<Utc>| time.to_rfc3339_opts(SecondsFormat::Millis, true);
    let state = match is_held(order) {
        true => format!(r#""state":"held","expires_at":"{}""#, text(created + HOLD)),
        false => format!(r#""state":"confirmed","payment":"{}""#, ids.payment(order)),
    };
    let more = format!(r#"{state},"created_at":"{}""#, text(created));
    Hold { more: Some(more.into()), ..Hold::new(order, Goods::Offer(HOT)) }
}

async fn check(shop: &Shop<'_>, orders: Range<u64>) -> Result<()> {
    let orders: Vec<_> = orders.collect();
    shop.check_stored(HOT, &orders).await?;
    let (count, held) = (orders.len() as u64, orders.iter().filter(|&&order| is_held(order)).count() as u64);
    let units = (shop.item_figure(HOT.sku, "held").await?, shop.item_figure(HOT.sku, "committed").await?);
    ensure!(units == (held, count - held), "{held} of {count} orders are held, but held and sold are {units:?}");
    let row = shop.sql()?.query_one(STORED, &[&HOT.sale]).await?;
    let (times, events): (i64, i64) = (row.get(0), row.get(1));
    ensure!(times == count as i64 && events == times, "{count} orders have {times} times and {events} events");
    Ok(())
}
