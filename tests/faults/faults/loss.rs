//! Promotes a standby that lacks answered writes, while a crowd is buying. Nothing more may be sold until a person says.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::catalog::PLENTIFUL;
use crate::clients::Clients;
use crate::clients::http::{Api, Request};
use crate::history::Loss;
use crate::system::cluster::Cluster;
use crate::system::proxy::Mode;
use crate::system::{TIMEOUT, until};

const BUYERS_FOR_EACH_PROCESS: usize = 8;
const PATIENCE: Duration = Duration::from_secs(3);

struct Crowd {
    orders: Cell<u64>,
    /// For each process: how many holds it has answered, and whether its last answer said that the sale is paused.
    answers: RefCell<Vec<(u64, bool)>>,
}

impl Crowd {
    async fn buy(&self, process: usize, api: &Api) {
        loop {
            let name = format!("last-{}", self.orders.replace(self.orders.get() + 1));
            let order = json!({"id": name, "buyer": name, "sale": "last", "lines": [{"sku": sku()}]});
            if let Some(reply) =
                api.send(&Request::new("POST /v1/reservations".into(), order.to_string()), PATIENCE).await
            {
                let (holds, is_paused) = &mut self.answers.borrow_mut()[process];
                *holds += u64::from(reply.status == 201);
                *is_paused = reply.body.contains("sale_paused");
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    async fn until_each_process_sells(&self) -> Result<()> {
        let before = self.answers.borrow().clone();
        let has_sold =
            |(now, before): (&(u64, bool), &(u64, bool))| now.0 > before.0 + 2 * BUYERS_FOR_EACH_PROCESS as u64;
        until("each process sells", async || Ok(self.answers.borrow().iter().zip(&before).all(has_sold))).await
    }
}

fn sku() -> String {
    format!("SKU-{}", PLENTIFUL[0])
}

async fn call(clients: &Clients, target: &str, body: Value) -> Result<Value> {
    let body = if body.is_null() { String::new() } else { body.to_string() };
    let answer = clients.insist(&Request::new(target.into(), body), PATIENCE).await?;
    Ok(serde_json::from_str(&answer.with_context(|| format!("{target} was refused"))?)?)
}

pub async fn play(cluster: &mut Cluster, clients: &Clients) -> Result<Loss> {
    call(clients, "PUT /v1/sales/last", json!({"items": [{"sku": sku(), "quantity": 1_000_000}]})).await?;
    let crowd = Crowd { orders: Cell::new(0), answers: RefCell::new(vec![(0, false); clients.apis.len()]) };
    let buyers = clients.apis.iter().enumerate().cycle().take(BUYERS_FOR_EACH_PROCESS * clients.apis.len());
    tokio::select! {
        loss = lose_writes(cluster, clients, &crowd) => loss,
        _ = join_all(buyers.map(|(process, api)| crowd.buy(process, api))) => unreachable!("they never stop"),
    }
}

async fn lose_writes(cluster: &mut Cluster, clients: &Clients, crowd: &Crowd) -> Result<Loss> {
    crowd.until_each_process_sells().await?;
    let link = cluster.primary.link.clone();
    link.switch(Mode::Hold);
    cluster.primary.ask("alter system set synchronous_standby_names = ''").await?;
    cluster.primary.ask("select pg_reload_conf()").await?;
    crowd.until_each_process_sells().await?;
    let position = call(clients, "GET /v1/events?after=now", Value::Null).await?["next"].take();
    cluster.primary.kill();
    link.switch(Mode::Pass);

    let has_replayed_all = "exists (select from pg_stat_activity where wait_event = 'RecoveryRetrieveRetryInterval')";
    cluster.standby.until_true(has_replayed_all).await?;
    let count = "select count(*) from earmark.reservations where sale = 'last'";
    let kept: i64 = cluster.standby.value(count).await?.parse()?;
    cluster.promote().await?;
    let is_paused = async || Ok(crowd.answers.borrow().iter().all(|(_, is_paused)| *is_paused));
    let paused = tokio::time::timeout(Duration::from_secs(20), until("the sale is paused", is_paused)).await;
    let holds_since = cluster.primary.value(count).await?.parse::<i64>()? - kept;
    ensure!(paused.is_ok() || holds_since > 0, "the sale neither sells nor says that it is paused");

    let cause = call(clients, "GET /v1/health", Value::Null).await?["restore_cause"].to_string();
    let read_on =
        Request::new(format!("GET /v1/events?after={}", position.as_str().context("no position")?), String::new());
    let feed_answer = clients.apis[0].send(&read_on, TIMEOUT).await.context("the feed does not answer")?.body;
    call(clients, "POST /v1/restore/resume", json!({})).await?;
    crowd.until_each_process_sells().await?;
    Ok(Loss { holds_since, cause, feed_answer })
}
