//! Holds with as much metadata as is allowed, beside those who are paying.

use std::sync::Arc;

use anyhow::{Result, ensure};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use reqwest::Method;
use serde_json::Value;

use super::bystanders::{self, Scene};
use crate::load::traffic::{Call, Goods, HOT, Hold, each};
use crate::report::Section;
use crate::stage::{PLENTY, Shop, Stage, UNTIL_DONE};

/// Of 40 bytes each, which makes 16 KB.
const FIELDS: usize = 400;
/// Confirms that are made before the turn.
const WARM_UP: u64 = 500;

pub async fn run(stage: &Stage) -> Result<Section> {
    let method =
        format!("Each client holds one hot item again and again, with {FIELDS} fields of random digits as metadata.");
    let play = async |clients| play(stage, clients).await;
    let section = bystanders::compare(stage, stage.options.size(600, 10), "confirms", &method, play).await?;
    Ok(Section { title: "Holds with 16 KB of metadata".into(), ..section })
}

async fn play(stage: &Stage, clients: usize) -> Result<Scene> {
    let shop = Shop::earmark(stage).await?;
    shop.open_sale(HOT, PLENTY).await?;
    shop.run(16, each(shop.fill_over_http(HOT, WARM_UP).await?, Call::Confirm), UNTIL_DONE).await?.all_granted()?;
    let unpaid = shop.fill_over_http(HOT, bystanders::most_calls(stage)).await?;

    let (metadata, orders) = (metadata(), shop.orders.clone());
    let more = Arc::<str>::from(format!(r#""metadata":{metadata}"#));
    let heavy = move |_| Some(Call::Hold(Hold { more: Some(more.clone()), ..orders.hold(Goods::Offer(HOT)) }));
    let scene = bystanders::watch(stage, &shop, clients, Box::new(heavy), each(unpaid, Call::Confirm)).await?;

    let (paid, committed) = (scene.bystanders.changed, shop.item_figure(HOT.sku, "committed").await? - WARM_UP);
    ensure!((paid..=paid + scene.bystanders.busy).contains(&committed), "{paid} confirms took {committed} units");
    if let Some(&order) = scene.crowd.held.last() {
        let stored =
            shop.request(Method::GET, &format!("/v1/reservations/{}", shop.ids.order(order)), |get| get).await?;
        ensure!(stored["metadata"] == metadata, "a hold's metadata was not kept");
    }
    shop.close().await?;
    Ok(scene)
}

/// Random, so that compression does not make it small.
fn metadata() -> Value {
    let mut random = SmallRng::seed_from_u64(1);
    (0..FIELDS).map(|field| (format!("field_{field:04}"), format!("{:024x}", random.random::<u128>() >> 32))).collect()
}
