//! What the tests of the feed share.

use reqwest::Method;
use serde_json::Value;

use crate::support::internals::stored;
use crate::support::{Api, Session, World};

pub fn position(event: &Value) -> i64 {
    event["sequence"].as_str().unwrap().parse().unwrap()
}

pub fn positions(page: &Value) -> Vec<i64> {
    page["data"].as_array().unwrap().iter().map(position).collect()
}

pub fn subjects(page: &Value) -> Vec<&str> {
    page["data"].as_array().unwrap().iter().map(|event| event["subject"].as_str().unwrap()).collect()
}

/// The position of the last event that has committed.
pub async fn newest(world: &World) -> i64 {
    world.api.get("/v1/events?after=now").await.expect(200)["next"].as_str().unwrap().parse().unwrap()
}

/// One batch of holds of the item `A`, with the ids `{prefix}-1` and on. `metadata` is SQL.
pub async fn hold_many(sql: &Session, prefix: &str, count: i64, metadata: &str) {
    let requests = format!(
        "(select jsonb_agg(jsonb_build_object('id', '{prefix}-' || n, 'buyer', '{prefix}-' || n, 'metadata', {metadata},
                                              'lines', '[{{\"sku\": \"A\"}}]'::jsonb)) from generate_series(1, {count}) n)"
    );
    let held = sql.value(&format!("select count(*) from earmark.reserve_many({requests}) where outcome = 'ok'")).await;
    assert_eq!(held, count);
}

/// A client with a new key, and that key's id.
pub async fn new_key(world: &World, role: &str, shop: &str) -> (Api, String) {
    let key = world.sql.call(&format!("create_key(role => '{role}', shop => '{shop}')")).await["data"].take();
    (world.api.with_key(key["key"].as_str().unwrap()), key["id"].as_str().unwrap().to_owned())
}

/// A whole pass of retention, through `maintain()`.
pub async fn run_retention(sql: &Session) {
    sql.call("set_retention()").await;
    while stored::is_retention_under_way(sql).await {
        sql.run("call earmark.maintain()").await;
    }
}

/// A client of Server-Sent Events.
pub struct EventSource {
    response: reqwest::Response,
    unread: Vec<u8>,
    pub last_id: Option<i64>,
}

impl EventSource {
    pub async fn open(api: &Api, query: &str, last_id: Option<i64>) -> Self {
        let mut request = api.request(Method::GET, &format!("/v1/events/stream?{query}"));
        if let Some(id) = last_id {
            request = request.header("last-event-id", id);
        }
        let response = request.send().await.unwrap();
        assert_eq!(response.status(), 200);
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Self { response, unread: Vec::new(), last_id }
    }

    /// The data of the next message, or null for one of the kind `position`. None once the stream has ended.
    pub async fn message(&mut self) -> Option<Value> {
        let (mut data, mut is_position) = (Value::Null, false);
        loop {
            let line = self.line().await?;
            match line.trim_end().split_once(": ") {
                Some(("id", id)) => self.last_id = Some(id.parse().unwrap()),
                Some(("data", json)) => data = serde_json::from_str(json).unwrap(),
                Some(("event", kind)) => is_position = kind == "position",
                Some(_) => {}
                None => {
                    assert!(data.is_object(), "common clients throw on a block without data");
                    return Some(if is_position { Value::Null } else { data });
                }
            }
        }
    }

    pub async fn event(&mut self) -> Option<Value> {
        let next = async {
            loop {
                match self.message().await {
                    Some(Value::Null) => {}
                    other => return other,
                }
            }
        };
        tokio::time::timeout(std::time::Duration::from_secs(180), next).await.expect("gave up waiting for an event")
    }

    async fn line(&mut self) -> Option<String> {
        loop {
            if let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                let rest = self.unread.split_off(end + 1);
                return Some(String::from_utf8(std::mem::replace(&mut self.unread, rest)).unwrap());
            }
            self.unread.extend_from_slice(&self.response.chunk().await.unwrap()?);
        }
    }
}
