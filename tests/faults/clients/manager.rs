//! The shop's manager, who books stock and opens and ends sales, in the midst of the faults.

use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::Clients;
use super::http::Request;
use super::requests::location_name;
use crate::catalog::*;
use crate::history::{Booking, DEPOT, Item, Line, Location, Verb, Way};
use crate::sabotage::Sabotage;

const PATIENCE: Duration = Duration::from_secs(3);

pub struct Manager<'a> {
    pub clients: &'a Clients,
    pub sabotage: Option<Sabotage>,
    pub bookings: Vec<Booking>,
    /// How many drops have been opened.
    pub drops: usize,
}

impl Manager<'_> {
    pub async fn open_shop(&mut self, webhook_url: &str) -> Result<()> {
        self.send("POST /v1/webhooks", json!({"url": webhook_url, "batch_size": 200})).await?;
        self.send(&format!("PUT /v1/locations/{}", location_name(DEPOT)), json!({})).await?;
        let few = self.clients.catalog.drop_units;
        for (item, units) in [(PLENTIFUL[0], ENDLESS), (PLENTIFUL[1], ENDLESS), (SCARCE, few), (COUNTED, few)] {
            self.add_item(item, units).await?;
        }
        self.book(Way::Delivery, PLENTIFUL[1], DEPOT, ENDLESS).await?;
        if !self.clients.is_old_version.get() {
            self.add_what_is_new().await?;
        }
        self.add_sale(POPULAR).await?;
        self.add_sale(PROBE).await?;
        self.open_drop(1).await.map(drop)
    }

    /// Version 0.1.0 has neither.
    pub async fn add_what_is_new(&self) -> Result<()> {
        let components = COMPONENTS.map(|(item, units)| json!({"sku": format!("SKU-{item}"), "quantity": units}));
        self.send(&format!("PUT /v1/items/SKU-{KIT}"), json!({"components": components})).await?;
        self.send("PUT /v1/limits/today", json!({"limit_per_buyer": DAILY_LIMIT + self.extra(Sabotage::LooseDay)}))
            .await
    }

    /// Starts a new drop with each round of faults, and one in each mode in any case.
    pub async fn keep_shop(&mut self, mut rounds: watch::Receiver<()>) -> Result<()> {
        while rounds.changed().await.is_ok() || self.drops <= MODES.len() {
            let formers = self.clients.drops.borrow().clone();
            let first_orders = self.open_drop(1).await?;
            self.clients.drops.borrow_mut().retain(|sale| !formers.contains(sale));
            for sale in formers {
                self.end_sale(sale).await?;
            }
            self.pay_late(nth_drop(self.drops.saturating_sub(2))).await?;
            self.take_stock().await?;
            self.serve(nth_drop(self.drops - 1), &first_orders[..2]).await?;
        }
        Ok(())
    }

    /// After this, nobody has anything to wait for.
    pub async fn close_shop(&mut self) -> Result<()> {
        for sale in [POPULAR, PROBE].into_iter().chain(self.clients.drops.take()) {
            self.end_sale(sale).await?;
        }
        self.pay_late(Item::MAX).await?;
        self.book(Way::Count, COUNTED, 0, ENDLESS).await?;
        self.book(Way::Delivery, SCARCE, 0, ENDLESS).await
    }

    /// Before the crowd hears of it, all of one size is asked for by buyers who pay only after its end.
    pub async fn open_drop(&mut self, hold_seconds: u16) -> Result<Vec<u32>> {
        let (clients, sale) = (self.clients, nth_drop(self.drops));
        self.drops += 1;
        self.add_sale(sale).await?;
        let orders: Vec<u32> = (0..clients.catalog.drop_units)
            .map(|_| clients.place_alone(Line::of_sale(sale, 1), hold_seconds))
            .collect();
        self.each(&orders, Verb::Reserve).await?;
        clients.unpaid.borrow_mut().extend(orders.iter().map(|order| (sale, *order)));
        clients.drops.borrow_mut().push(sale);
        Ok(orders)
    }

    /// Draws where that is needed, and waits until these orders have had their turn.
    pub async fn serve(&self, sale: Item, orders: &[u32]) -> Result<()> {
        if mode(sale) == Mode::Draw {
            self.send(&format!("PUT /v1/sales/sale-{sale}"), json!({"draws_at": "2001-01-01T00:00:00Z"})).await?;
        }
        for &order in orders {
            self.clients.wait_for_turn(order, &self.clients.api_routes(), PATIENCE).await?;
        }
        Ok(())
    }

    pub async fn each(&self, orders: &[u32], verb: Verb) -> Result<()> {
        let routes = self.clients.api_routes();
        try_join_all(orders.iter().map(|order| self.clients.persist(*order, verb, &routes, PATIENCE))).await.map(drop)
    }

    async fn pay_late(&self, before: Item) -> Result<()> {
        let due: Vec<u32> = self
            .clients
            .unpaid
            .borrow_mut()
            .extract_if(.., |(sale, _)| *sale < before)
            .map(|(_, order)| order)
            .collect();
        self.each(&due, Verb::Confirm(0)).await
    }

    /// A count that changes nothing has no event, so a wild one comes before the true one.
    async fn take_stock(&mut self) -> Result<()> {
        let (few, is_odd) = (self.clients.catalog.drop_units, self.drops % 2 == 1);
        self.book(Way::Delivery, SCARCE, if is_odd { DEPOT } else { 0 }, 2 * few).await?;
        let item = Request::new(format!("GET /v1/items/SKU-{COUNTED}"), String::new());
        let item: Value = serde_json::from_str(&self.clients.insist(&item, PATIENCE).await?.unwrap_or_default())?;
        let found = if self.drops.is_multiple_of(3) { 0 } else { item["committed"].as_i64().unwrap_or(0) + 2 * few };
        let [wild, true_one] = if is_odd { [Way::Count, Way::Import] } else { [Way::Import, Way::Count] };
        self.book(wild, COUNTED, 0, ENDLESS).await?;
        self.book(true_one, COUNTED, 0, found).await
    }

    fn extra(&self, sabotage: Sabotage) -> i64 {
        i64::from(self.sabotage == Some(sabotage))
    }

    async fn add_item(&mut self, item: Item, units: i64) -> Result<()> {
        self.send(&format!("PUT /v1/items/SKU-{item}"), json!({})).await?;
        self.book(Way::Delivery, item, 0, units).await
    }

    async fn add_sale(&mut self, sale: Item) -> Result<()> {
        let catalog = self.clients.catalog;
        let (mut items, units) = (Vec::new(), catalog.sale_units(sale));
        for item in items_of(sale) {
            self.add_item(item, 2 * units).await?;
            items.push(json!({"sku": format!("SKU-{item}"), "quantity": units + self.extra(Sabotage::ExtraUnit)}));
        }
        let mut terms = match mode(sale) {
            Mode::Instant => json!({}),
            Mode::Queue => json!({"mode": "queue"}),
            Mode::Draw => json!({"mode": "draw", "draws_at": "2999-01-01T00:00:00Z"}),
            Mode::Paced => {
                let pace = catalog.admit_per_second + 1000 * self.extra(Sabotage::NoPace);
                json!({"mode": "queue", "admit_per_second": pace})
            }
            Mode::Presale => json!({"code_required": true}),
        };
        terms["limit_per_buyer"] = (limit_per_buyer(sale) + self.extra(Sabotage::LooseLimit)).into();
        if sale >= catalog.first_new_sale.max(FIRST_DROP) {
            terms["limit_per_group"] = terms["limit_per_buyer"].take();
            items.iter_mut().for_each(|item| item["group"] = "sizes".into());
        }
        if catalog.is_under_daily_limit(sale) {
            terms["limits"] = json!(["today"]);
        }
        terms["items"] = items.into();
        self.send(&format!("PUT /v1/sales/sale-{sale}"), terms).await?;
        if mode(sale) == Mode::Presale {
            let codes: Vec<_> = (0..catalog.drop_units).map(|code| format!("code-{code}")).collect();
            let codes = json!({"codes": codes, "max_uses": USES_OF_A_CODE + self.extra(Sabotage::LooseCode)});
            self.send_once(&format!("POST /v1/sales/sale-{sale}/codes"), format!("codes-{sale}"), codes).await?;
        }
        Ok(())
    }

    async fn end_sale(&self, sale: Item) -> Result<()> {
        self.send(&format!("POST /v1/sales/sale-{sale}/end"), json!({})).await
    }

    async fn book(&mut self, way: Way, item: Item, location: Location, units: i64) -> Result<()> {
        let (key, at) = (format!("booking-{}", self.bookings.len()), location_name(location));
        self.bookings.push(Booking { item, location, way, units });
        let of_item = |action| format!("POST /v1/items/SKU-{item}/{action}");
        match way {
            Way::Delivery => {
                self.send_once(&of_item("adjustments"), key, json!({"delta": units, "location": at})).await
            }
            Way::Count => self.send_once(&of_item("counts"), key, json!({"on_hand": units, "location": at})).await,
            Way::Import => {
                self.send_once("POST /v1/imports", key, format!("sku,location,quantity\nSKU-{item},{at},{units}")).await
            }
        }
    }

    async fn send(&self, target: &str, body: Value) -> Result<()> {
        self.clients.insist(&Request::new(target.into(), body.to_string()), PATIENCE).await.map(drop)
    }

    async fn send_once(&self, target: &str, key: String, body: impl ToString) -> Result<()> {
        let request = Request { target: target.into(), key: Some(key), body: body.to_string() };
        self.clients.insist(&request, PATIENCE).await.map(drop)
    }
}
