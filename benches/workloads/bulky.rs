//! Carts with as many lines as are allowed, beside checkouts of one line.

use anyhow::Result;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::bystanders::{self, Scene};
use crate::load::traffic::{Call, Goods, Orders, Traffic};
use crate::report::{Section, grouped};
use crate::stage::{Shop, Stage};

const LINES: u32 = 1000;

pub async fn run(stage: &Stage) -> Result<Section> {
    let (clients, items) = stage.options.size((200, 10_000), (2, 2000));
    let method = format!(
        "Each client reserves {} of {} items again and again. A checkout takes any one of the items.",
        grouped(LINES.into()),
        grouped(items.into())
    );
    let play = async |clients| play(stage, clients, items).await;
    let section = bystanders::compare(stage, clients, "checkouts", &method, play).await?;
    Ok(Section { title: format!("Carts of {} lines", grouped(LINES.into())), ..section })
}

async fn play(stage: &Stage, clients: usize, items: u32) -> Result<Scene> {
    let shop = Shop::earmark(stage).await?;
    shop.stock_items(items).await?;
    let carts = |lines| carts(&shop.orders, lines, items);
    shop.warm_up(16, carts(1)).await?;
    let scene = bystanders::watch(stage, &shop, clients, carts(LINES), carts(1)).await?;
    shop.close().await?;
    Ok(scene)
}

/// Each is a run of neighbouring items, from a random one on.
fn carts(orders: &Orders, lines: u32, items: u32) -> Traffic {
    let (orders, mut random) = (orders.clone(), SmallRng::seed_from_u64(lines.into()));
    Box::new(move |_| {
        let first = random.random_range(0..items);
        Some(Call::Hold(orders.hold(Goods::Cart((first..first + lines).map(|item| item % items).collect()))))
    })
}
