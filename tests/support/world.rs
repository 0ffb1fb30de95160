//! A running Earmark, and the steps that most tests share.

use serde_json::{Value, json};

use super::internals::{clock, stored};
use super::{Api, Database, Process, Reply, Session};

pub struct World {
    pub api: Api,
    pub sql: Session,
    pub process: Process,
    pub database: Database,
}

impl World {
    pub async fn new() -> Self {
        Self::with(&[]).await
    }

    pub async fn without_workers() -> Self {
        Self::with(&["--no-workers"]).await
    }

    /// With further arguments to `earmark serve`.
    pub async fn with(args: &[&str]) -> Self {
        let database = Database::new().await;
        let (process, api) = Process::serve(&database, args).await;
        Self { api, sql: database.session().await, process, database }
    }

    /// Creates the item where needed, and adds units at `main`.
    pub async fn stock(&self, sku: &str, units: i64) {
        assert!(self.api.put(&format!("/v1/items/{sku}"), json!({})).await.status < 300);
        self.api.post_once(&format!("/v1/items/{sku}/adjustments"), json!({"delta": units})).await.expect(200);
    }

    /// Stocks an item and puts all of it in a new sale, one to a buyer.
    pub async fn sale(&self, sale: &str, sku: &str, units: i64) {
        self.stock(sku, units).await;
        self.api
            .put(&format!("/v1/sales/{sale}"), json!({"items": [{"sku": sku, "quantity": units}]}))
            .await
            .expect(201);
    }

    pub async fn reserve(&self, id: &str, buyer: &str, sale: Option<&str>, sku: &str, quantity: i64) -> Reply {
        let body = json!({"id": id, "buyer": buyer, "sale": sale, "lines": [{"sku": sku, "quantity": quantity}]});
        self.api.post("/v1/reservations", body).await
    }

    pub async fn confirm(&self, id: &str, payment: Option<&str>) -> Reply {
        self.api.post(&format!("/v1/reservations/{id}/confirm"), json!({"payment": payment})).await
    }

    pub async fn release(&self, id: &str) -> Reply {
        self.api.post(&format!("/v1/reservations/{id}/release"), json!({})).await
    }

    pub async fn state(&self, id: &str) -> Value {
        self.api.get(&format!("/v1/reservations/{id}")).await.expect(200)["state"].take()
    }

    /// `[on_hand, available, in_sales, held, committed, shortfall]`
    pub async fn figures(&self, sku: &str) -> [i64; 6] {
        let item = self.api.get(&format!("/v1/items/{sku}")).await.expect(200);
        ["on_hand", "available", "in_sales", "held", "committed", "shortfall"]
            .map(|figure| item[figure].as_i64().unwrap())
    }

    /// The whole feed, as far as it has committed; only types that begin with `earmark.` and `prefix`.
    pub async fn events(&self, prefix: &str) -> Vec<Value> {
        super::eventually("every event has its position", async || {
            self.api.get("/v1/events?limit=1").await.expect(200);
            (stored::unsequenced_events(&self.sql).await == 0).then_some(())
        })
        .await;
        let mut events: Vec<Value> = Vec::new();
        loop {
            let after = events.last().map_or("0", |last| last["sequence"].as_str().unwrap());
            let page = self.api.get(&format!("/v1/events?limit=1000&after={after}")).await.expect(200);
            match page["data"].as_array().unwrap() {
                more if more.is_empty() => break,
                more => events.extend(more.iter().cloned()),
            }
        }
        events.retain(|event| event["type"].as_str().unwrap().starts_with(&format!("earmark.{prefix}")));
        events
    }

    /// Moves every deadline this far back, as if that much time had passed for the holds.
    pub async fn age_holds(&self, seconds: i64) {
        clock::age_holds(&self.sql, &format!("{seconds} seconds")).await;
    }

    pub async fn assert_audit_clean(&self) {
        assert_eq!(self.api.get("/v1/audit").await.expect(200), json!({"ok": true, "findings": []}));
    }
}
