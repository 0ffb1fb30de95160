//! Thousands of copies of one request, beside ordinary ones in the same sale.

use anyhow::{Result, ensure};

use super::bystanders::{self, Scene};
use crate::load::traffic::{Call, Goods, HOT, Hold, holds};
use crate::report::Section;
use crate::stage::{PLENTY, Shop, Stage};

pub async fn run(stage: &Stage) -> Result<Section> {
    let method = "Every client sends the same hold, under the same id, again and again. New buyers hold the same item.";
    let play = async |clients| play(stage, clients).await;
    let section = bystanders::compare(stage, stage.options.size(1000, 50), "new holds", method, play).await?;
    Ok(Section { title: "Thousands of requests under one id".into(), ..section })
}

async fn play(stage: &Stage, clients: usize) -> Result<Scene> {
    let shop = Shop::earmark(stage).await?;
    shop.open_sale(HOT, PLENTY).await?;
    shop.warm_up(16, holds(&shop.orders, HOT)).await?;
    let (before, order) = (shop.item_figure(HOT.sku, "held").await?, shop.orders.take(1).start);
    let same = Box::new(move |_| Some(Call::Hold(Hold::new(order, Goods::Offer(HOT)))));
    let scene = bystanders::watch(stage, &shop, clients, same, holds(&shop.orders, HOT)).await?;

    let winners = (scene.crowd.winners().len() + scene.bystanders.held.len()) as u64;
    let held = shop.item_figure(HOT.sku, "held").await? - before;
    // A hold that was told `busy` may have committed.
    ensure!((winners..=winners + scene.bystanders.busy).contains(&held), "{winners} orders took {held} units");
    shop.close().await?;
    Ok(scene)
}
