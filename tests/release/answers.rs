//! Requests that change nothing, with the answers that a copy of the database must give too.

use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::support::{Api, Reply};

#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub key: Option<String>,
    pub body: Value,
}

impl Request {
    pub fn get(path: &str) -> Self {
        Self { method: "GET".into(), path: format!("/v1/{path}"), key: None, body: Value::Null }
    }

    pub async fn send(&self, api: &Api) -> Reply {
        let mut request = api.request(Method::from_bytes(self.method.as_bytes()).unwrap(), &self.path);
        if let Some(key) = &self.key {
            request = request.header("idempotency-key", key);
        }
        Reply::to(match &self.body {
            Value::Null => request,
            Value::String(file) => request.body(file.clone()),
            body => request.json(body),
        })
        .await
    }
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    #[serde(flatten)]
    request: Request,
    status: u16,
    replayed: bool,
    answer: Value,
}

pub async fn collect(api: &Api, requests: &[Request]) -> Vec<Answer> {
    let mut answers = Vec::new();
    for request in requests {
        let mut reply = request.send(api).await;
        assert!(
            reply.status < 300 || (reply.status == 409 && request.method == "POST"),
            "{}: {}",
            request.path,
            reply.body
        );
        if reply.status == 409 {
            // Its wording is for people, and may change.
            reply.body["detail"].take();
            reply.body.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        }
        answers.push(Answer {
            request: request.clone(),
            status: reply.status,
            replayed: reply.replayed(),
            answer: reply.body,
        });
    }
    answers
}

pub async fn check(api: &Api, answers: &[Answer]) {
    assert!(answers.iter().any(|answer| answer.replayed));
    // The feed goes on with the restore's own events.
    let length = |page: &Value| page["data"].as_array().unwrap().len();
    let feed = answers.iter().find(|answer| answer.request.path.starts_with("/v1/events?")).unwrap();
    let added = length(&feed.request.send(api).await.body) - length(&feed.answer);
    for Answer { request, status, replayed, answer } in answers {
        let (mut request, mut answer) = (request.clone(), answer.clone());
        if request.path == feed.request.path {
            request.path = format!("/v1/events?limit={}", length(&answer));
        } else if request.path == "/v1/consumers" {
            let lag = &mut answer["data"][0]["lag"];
            *lag = (lag.as_u64().unwrap() + added as u64).into();
        }
        let reply = request.send(api).await;
        let call = format!("{} {}", request.method, request.path);
        assert_eq!((reply.status, reply.replayed()), (*status, *replayed), "{call}: {}", reply.body);
        assert_kept(&answer, Some(&reply.body), &call);
    }
}

/// An object may have gained fields. Nothing else may differ.
fn assert_kept(before: &Value, now: Option<&Value>, place: &str) {
    match (before, now) {
        (Value::Object(before), Some(Value::Object(now))) => {
            before.iter().for_each(|(name, value)| assert_kept(value, now.get(name), &format!("{place} .{name}")));
        }
        (Value::Array(before), Some(Value::Array(now))) if before.len() == now.len() => {
            (0..before.len()).for_each(|n| assert_kept(&before[n], now.get(n), &format!("{place} [{n}]")));
        }
        _ => assert_eq!(Some(before), now, "{place}"),
    }
}
