//! Buyers and readers who keep going while a test does something else. Any error fails the test.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::support::{Api, Database, Reply, Session, eventually};

const PARTIES: usize = 5;

#[derive(Default)]
struct Shared {
    apis: Mutex<Vec<Api>>,
    rounds: [AtomicU64; PARTIES],
    sold: AtomicU64,
    busy: AtomicU64,
    stop: CancellationToken,
}

pub struct Crowd {
    shared: Arc<Shared>,
    parties: Vec<JoinHandle<()>>,
}

impl Crowd {
    /// It buys the item `A` in the sale `drop`.
    pub async fn start(database: &Database, api: &Api) -> Self {
        let shared = Arc::new(Shared { apis: Mutex::new(vec![api.clone()]), ..Shared::default() });
        let mut parties = Vec::new();
        for party in 0..PARTIES {
            let (shared, sql) = (shared.clone(), database.session().await);
            parties.push(tokio::spawn(async move {
                while !shared.stop.is_cancelled() {
                    shared.act(party, &sql).await;
                    shared.rounds[party].fetch_add(1, Relaxed);
                    tokio::time::sleep(Duration::from_millis(30)).await;
                }
            }));
        }
        Self { shared, parties }
    }

    pub fn also_use(&self, api: Api) {
        self.shared.apis.lock().unwrap().push(api);
    }

    /// Waits until every party has been through every process once more.
    pub async fn gets_through(&self) {
        let more = self.shared.apis.lock().unwrap().len() as u64 + 1;
        let goals = self.shared.rounds.each_ref().map(|rounds| rounds.load(Relaxed) + more);
        eventually("the crowd gets through", async || {
            assert!(!self.parties.iter().any(JoinHandle::is_finished), "a request failed");
            self.shared.rounds.iter().zip(goals).all(|(rounds, goal)| rounds.load(Relaxed) >= goal).then_some(())
        })
        .await;
    }

    /// The units that it bought, and how often it was told `busy`.
    pub async fn finish(self) -> (u64, u64) {
        self.shared.stop.cancel();
        for party in self.parties {
            party.await.unwrap();
        }
        (self.shared.sold.load(Relaxed), self.shared.busy.load(Relaxed))
    }
}

impl Shared {
    async fn act(&self, party: usize, sql: &Session) {
        let round = self.rounds[party].load(Relaxed) as usize;
        let id = format!("{party}-{round}");
        let api = {
            let apis = self.apis.lock().unwrap();
            apis[round % apis.len()].clone()
        };
        match party {
            0 | 1 => {
                let cart = json!({"id": id, "buyer": id, "sale": "drop", "lines": [{"sku": "A"}]});
                self.insist(|| api.post("/v1/reservations", cart.clone())).await.expect(201);
                let confirm = format!("/v1/reservations/{id}/confirm");
                self.insist(|| api.post(&confirm, json!({}))).await.expect(200);
            }
            2 => {
                sql.run(&format!(
                    "begin isolation level read committed; select earmark.reserve('{id}', '{id}', 'A', sale => 'drop'); commit;
                     begin isolation level read committed; select earmark.confirm('{id}'); commit"
                ))
                .await;
            }
            3 => {
                let path = ["/v1/items/A/ledger?limit=1", "/v1/sales/drop", "/v1/consumers", "/v1/webhooks", "/v1/me"]
                    [round % 5];
                self.insist(|| api.get(path)).await.expect(200);
            }
            _ => {
                let view = ["stock", "reservations", "ledger", "events", "sales"][round % 5];
                sql.run(&format!("begin isolation level read committed; select from earmark.{view} limit 1; commit"))
                    .await;
            }
        }
        self.sold.fetch_add((party <= 2).into(), Relaxed);
    }

    async fn insist<F: Future<Output = Reply>>(&self, send: impl Fn() -> F) -> Reply {
        loop {
            match send().await {
                reply if reply.code() == "busy" => self.busy.fetch_add(1, Relaxed),
                reply => return reply,
            };
        }
    }
}
