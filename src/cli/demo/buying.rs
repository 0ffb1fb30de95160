//! What a buyer asks of Earmark. The demo's own ids and names need no escaping.

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, Utc};
use reqwest::{Method, StatusCode};
use serde::Deserialize;

use super::api::{Api, Reply, SALE, SKU};
use super::plan::Figures;
use super::play::Seller;
use super::stage::Answer;

const LONG_POLL_SECONDS: u32 = 10;

/// A reservation, as far as its buyer cares.
#[derive(Deserialize)]
pub struct Reservation {
    pub state: String,
    pub position: Option<u64>,
    pub reason: Option<String>,
    pub created_at: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
}

impl Reservation {
    fn read(reply: &Reply) -> Result<Self> {
        serde_json::from_slice(&reply.body).context("the answer was not a reservation")
    }

    pub fn is_queued(&self) -> bool {
        self.state == "queued"
    }
}

impl Seller for Api {
    async fn reserve(&self, id: &str, buyer: &str) -> Result<Answer> {
        self.as_buyer(self.new_reservation().body(order(id, buyer, "")), |_| Ok(())).await
    }

    async fn confirm(&self, id: &str) -> Result<Answer> {
        let request = self.request(Method::POST, &format!("reservations/{id}/confirm"));
        self.as_buyer(request.body(format!(r#"{{"payment":"payment-for-{id}"}}"#)), |_| Ok(())).await
    }

    async fn figures(&self) -> Result<Figures> {
        Figures::deserialize(&self.sale().await?["items"][0]).context("the sale has no figures")
    }
}

impl Api {
    /// A reserve that may have to wait.
    pub async fn enter(&self, id: &str, buyer: &str, hold_seconds: u64, waitlist: bool) -> Result<Answer<Reservation>> {
        let body = order(id, buyer, &format!(r#","hold_seconds":{hold_seconds},"waitlist":{waitlist}"#));
        self.as_buyer(self.new_reservation().body(body), |reply| {
            let status = Reservation::read(reply)?;
            let has_place = reply.status == StatusCode::ACCEPTED && status.position.is_some();
            ensure!(has_place || !status.is_queued(), "a buyer was queued without a 202 and a position");
            Ok(status)
        })
        .await
    }

    /// Answers once the reservation is no longer queued, or after some seconds.
    pub async fn long_poll(&self, id: &str) -> Result<Answer<Reservation>> {
        let request = self.request(Method::GET, &format!("reservations/{id}?wait={LONG_POLL_SECONDS}"));
        self.as_buyer(request, Reservation::read).await
    }

    pub async fn release(&self, id: &str) -> Result<Answer> {
        self.as_buyer(self.request(Method::POST, &format!("reservations/{id}/release")), |_| Ok(())).await
    }
}

fn order(id: &str, buyer: &str, further_fields: &str) -> String {
    format!(r#"{{"id":"{id}","buyer":"{buyer}","sale":"{SALE}","lines":[{{"sku":"{SKU}"}}]{further_fields}}}"#)
}
