//! Sets up and inspects a shop that Earmark runs, through its public routes and SQL alone.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use reqwest::{Method, RequestBuilder, StatusCode};
use serde_json::{Value, json};

use super::shop::{PLENTY, Shop, UNTIL_DONE};
use crate::load::API_KEY;
use crate::load::traffic::{Call, Goods, Hold, Offer};

/// The most that Earmark's bulk functions take in one call.
const BULK: usize = 1000;
/// Enough to fill every batch.
const FILL_CONNECTIONS: usize = 1024;
/// Longer than any workload.
const FILL_HOLD_SECONDS: u32 = 7200;

impl Shop<'_> {
    /// Sends what `build` adds to the bare request, and returns the body of a successful answer.
    pub async fn request(
        &self,
        method: Method,
        path: &str,
        build: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Value> {
        let (status, body) = self.send(method, path, build).await?;
        ensure!(status.is_success(), "{path} answered {status}: {}", String::from_utf8_lossy(&body));
        Ok(serde_json::from_slice(&body)?)
    }

    /// For an answer that may be a refusal, or other than JSON.
    pub async fn send(
        &self,
        method: Method,
        path: &str,
        build: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<(StatusCode, Bytes)> {
        let url = format!("http://{}{path}", self.servers[0].address);
        let response = build(self.http.request(method, url).bearer_auth(API_KEY)).send().await?;
        Ok((response.status(), response.bytes().await?))
    }

    /// Fails unless the hold is refused with this value in this field.
    pub async fn check_refused(&self, hold: Hold, field: &str, value: &str) -> Result<()> {
        let mut body = Vec::new();
        hold.render(self.ids, &mut body)?;
        let json = |post: RequestBuilder| post.header("content-type", "application/json").body(body);
        let (status, answer) = self.send(Method::POST, "/v1/reservations", json).await?;
        let answer: Value = serde_json::from_slice(&answer)?;
        ensure!(status == StatusCode::CONFLICT && answer[field] == value, "not the {field} {value}: {status} {answer}");
        Ok(())
    }

    pub(super) async fn open_earmark_sale(&self, offer: Offer, units: i32) -> Result<()> {
        let Offer { sale, sku } = offer;
        let item = format!("/v1/items/{sku}");
        self.request(Method::PUT, &item, |put| put.json(&json!({}))).await?;
        self.request(Method::POST, &format!("{item}/adjustments"), |post| {
            let post = post.header("idempotency-key", sale);
            post.json(&json!({"delta": units}))
        })
        .await?;
        self.change_sale(offer, json!({"items": [{"sku": sku, "quantity": units}]})).await
    }

    pub async fn change_sale(&self, offer: Offer, fields: Value) -> Result<()> {
        self.request(Method::PUT, &format!("/v1/sales/{}", offer.sale), |put| put.json(&fields)).await.map(drop)
    }

    /// Plenty of ordinary stock of each.
    pub async fn stock_earmark_items(&self, skus: &[String]) -> Result<()> {
        let import = "select outcome::text from \
                      earmark.import_counts($1::text[], array_fill($2::int::bigint, array[cardinality($1::text[])]))";
        all_ok(&self.sql()?.query(import, &[&skus, &PLENTY]).await?)
    }

    /// Makes holds or entries through the batch path without HTTP, and returns their order numbers.
    /// `hold_seconds` is asked before each batch.
    pub async fn fill(&self, offer: Offer, count: u64, hold_seconds: impl Fn() -> i32) -> Result<Range<u64>> {
        let orders = self.orders.take(count);
        let holds = orders.clone().map(|order| Hold::new(order, Goods::Offer(offer)));
        self.reserve_many(holds, Some(offer.sale), false, hold_seconds).await?;
        Ok(orders)
    }

    /// Fails where any is refused.
    pub async fn reserve_many(
        &self,
        mut holds: impl Iterator<Item = Hold>,
        sale: Option<&str>,
        waitlist: bool,
        hold_seconds: impl Fn() -> i32,
    ) -> Result<()> {
        // In this call the sale is named once, for all requests.
        let reserve = "select outcome::text from earmark.reserve_many(
                           requests => (select jsonb_agg(r - 'sale') from jsonb_array_elements($1::text::jsonb) r),
                           sale => $2, hold_seconds => $3::int, waitlist => $4)";
        loop {
            let mut requests = Vec::new();
            for hold in holds.by_ref().take(BULK) {
                requests.push(if requests.is_empty() { b'[' } else { b',' });
                hold.render(self.ids, &mut requests)?;
            }
            if requests.is_empty() {
                return Ok(());
            }
            let requests = String::from_utf8(requests)? + "]";
            all_ok(&self.sql()?.query(reserve, &[&requests, &sale, &hold_seconds(), &waitlist]).await?)?;
        }
    }

    /// The quickest way to many holds, which outlast the workload. Returns their order numbers.
    pub async fn fill_over_http(&self, offer: Offer, count: u64) -> Result<Range<u64>> {
        let orders = self.orders.take(count);
        let hold = move |order| Hold { seconds: Some(FILL_HOLD_SECONDS), ..Hold::new(order, Goods::Offer(offer)) };
        let mut calls = orders.clone().map(hold).map(Call::Hold);
        let tally = self.run(FILL_CONNECTIONS, Box::new(move |_| calls.next()), UNTIL_DONE).await?.all_granted()?;
        ensure!(tally.held.len() as u64 == count, "{} of {count} holds were made", tally.held.len());
        Ok(orders)
    }

    /// One figure of the view `earmark.health`.
    pub async fn health(&self, column: &str) -> Result<i64> {
        let select = format!("select {column}::bigint from earmark.health where shop = 'default'");
        Ok(self.sql()?.query_one(&select, &[]).await?.get(0))
    }

    /// One of an item's figures, over all of its locations.
    pub async fn item_figure(&self, sku: &str, column: &str) -> Result<u64> {
        let select = format!("select sum({column})::bigint from earmark.stock where sku = $1");
        Ok(self.sql()?.query_one(&select, &[&sku]).await?.get::<_, i64>(0).try_into()?)
    }

    /// Fails unless every stored hold has so many units of the items whose SKUs are `like` this. Returns the holds.
    pub async fn check_units_held(&self, like: &str, each: i64) -> Result<i64> {
        let select = "select (select count(*) from earmark.reservations where state = 'held'),
                             (select sum(held)::bigint from earmark.stock where sku like $1)";
        let row = self.sql()?.query_one(select, &[&like]).await?;
        let (holds, units): (i64, i64) = (row.get(0), row.get(1));
        ensure!(units == holds * each, "{holds} holds have {units} units of {like}");
        Ok(holds)
    }

    pub async fn units_on_sale(&self, offer: Offer) -> Result<u64> {
        let path = format!("/v1/sales/{}", offer.sale);
        let fresh = |get: RequestBuilder| get.header("cache-control", "no-cache");
        let sale = self.request(Method::GET, &path, fresh).await?;
        let available = sale["items"][0]["available"].as_u64();
        available.with_context(|| format!("a sale without figures: {sale}"))
    }

    pub(super) async fn audit(&self) -> Result<()> {
        let audit = self.request(Method::GET, "/v1/audit", |get| get).await?;
        ensure!(audit["ok"] == true, "the audit has findings: {audit}");
        Ok(())
    }
}

fn all_ok(rows: &[tokio_postgres::Row]) -> Result<()> {
    for outcome in rows.iter().map(|row| row.get::<_, &str>(0)) {
        ensure!(outcome == "ok", "setting up was refused: {outcome}");
    }
    Ok(())
}
