//! The shop's manager, who takes deliveries and opens and ends sales, in the midst of the faults.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::Clients;
use super::http::Request;
use crate::catalog::{Catalog, ENDLESS, FIRST_DROP, POPULAR, SCARCE, SPARE, is_queue, limit_per_buyer};
use crate::history::{Delivery, Item};
use crate::sabotage::Sabotage;

pub struct Manager<'a> {
    pub clients: &'a Clients,
    pub catalog: Catalog,
    pub sabotage: Option<Sabotage>,
    pub deliveries: Vec<Delivery>,
}

impl Manager<'_> {
    pub async fn open_shop(&mut self) -> Result<()> {
        for item in 0..=FIRST_DROP {
            self.add_item(item).await?;
        }
        Ok(())
    }

    /// Starts a new drop with each round of faults, until there are no more.
    pub async fn keep_shop(&mut self, mut rounds: watch::Receiver<()>) -> Result<()> {
        while rounds.changed().await.is_ok() {
            let former = self.clients.drop.get();
            self.add_item(former + 1).await?;
            self.clients.drop.set(former + 1);
            self.end_sale(former).await?;
            self.deliver(SCARCE, self.catalog.drop_units).await?;
        }
        Ok(())
    }

    /// After this, nobody has anything to wait for.
    pub async fn close_shop(&mut self) -> Result<()> {
        for sale in (POPULAR..FIRST_DROP).chain([self.clients.drop.get()]) {
            self.end_sale(sale).await?;
        }
        self.deliver(SCARCE, ENDLESS).await
    }

    async fn add_item(&mut self, item: Item) -> Result<()> {
        self.send(format!("PUT /v1/items/SKU-{item}"), None, json!({})).await?;
        let Some(units) = self.catalog.sale_units(item) else {
            return self.deliver(item, if item == SCARCE { self.catalog.drop_units } else { ENDLESS }).await;
        };
        self.deliver(item, units + SPARE).await?;
        let extra = |sabotage| i64::from(self.sabotage == Some(sabotage));
        let sale = json!({
            "items": [{"sku": format!("SKU-{item}"), "quantity": units + extra(Sabotage::ExtraUnit)}],
            "limit_per_buyer": limit_per_buyer(item) + extra(Sabotage::LooseLimit),
            "mode": if is_queue(item) { "queue" } else { "instant" },
        });
        self.send(format!("PUT /v1/sales/sale-{item}"), None, sale).await
    }

    async fn end_sale(&self, sale: Item) -> Result<()> {
        self.send(format!("POST /v1/sales/sale-{sale}/end"), None, json!({})).await
    }

    async fn deliver(&mut self, item: Item, units: i64) -> Result<()> {
        let key = format!("delivery-{}", self.deliveries.len());
        self.deliveries.push(Delivery { item, units });
        self.send(format!("POST /v1/items/SKU-{item}/adjustments"), Some(key), json!({"delta": units})).await
    }

    async fn send(&self, target: String, key: Option<String>, body: Value) -> Result<()> {
        self.clients.insist(&Request { target, key, body: body.to_string() }, Duration::from_secs(3)).await.map(drop)
    }
}
