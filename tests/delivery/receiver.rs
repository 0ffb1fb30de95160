//! A webhook's receiver on loopback, which answers as the test tells it to.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderMap, Response};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::support::eventually;

#[derive(Clone)]
pub enum Answer {
    Status(u16),
    WithHeader(u16, &'static str, String),
    /// 200, once the token is cancelled.
    When(CancellationToken),
    Never,
    /// 200, with a body that has no end.
    Endless,
}

pub const OK: Answer = Answer::Status(200);

#[derive(Clone)]
pub struct Request {
    pub at: Instant,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// The one event, or those of the batch.
    pub events: Vec<Value>,
    pub accepted: bool,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    pub fn is_about(&self, subject: &str) -> bool {
        self.events.iter().any(|event| event["subject"] == subject)
    }
}

type Rule = Box<dyn FnMut(&Request) -> Answer + Send>;

pub struct Receiver {
    pub url: String,
    state: Arc<Mutex<(Rule, Vec<Request>)>>,
}

impl Receiver {
    pub async fn always(answer: Answer) -> Self {
        Self::new(move |_| answer.clone()).await
    }

    pub async fn new(rule: impl FnMut(&Request) -> Answer + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/hook", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new((Box::new(rule) as Rule, Vec::new())));
        let shared = state.clone();
        let handler = async move |headers: HeaderMap, body: Bytes| {
            let events = match serde_json::from_slice(&body).unwrap_or_default() {
                Value::Array(events) => events,
                event => vec![event],
            };
            let mut request = Request { at: Instant::now(), headers, body, events, accepted: false };
            let answer = {
                let (rule, requests) = &mut *shared.lock().unwrap();
                let answer = rule(&request);
                request.accepted = matches!(answer, Answer::Status(200..300) | Answer::When(_) | Answer::Endless);
                requests.push(request);
                answer
            };
            respond(answer).await
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(handler)).into_future());
        Self { url, state }
    }

    pub fn answer(&self, answer: Answer) {
        self.state.lock().unwrap().0 = Box::new(move |_| answer.clone());
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().1.clone()
    }

    /// The requests, once there are at least this many.
    pub async fn received(&self, count: usize) -> Vec<Request> {
        let enough = async || {
            let requests = &self.state.lock().unwrap().1;
            (requests.len() >= count).then(|| requests.clone())
        };
        eventually(&format!("{count} requests have arrived"), enough).await
    }

    /// The events that it has answered with success, in the order of their arrival.
    pub fn accepted(&self) -> Vec<Value> {
        self.requests().into_iter().filter(|request| request.accepted).flat_map(|request| request.events).collect()
    }
}

async fn respond(answer: Answer) -> Response<Body> {
    let response = Response::builder();
    match answer {
        Answer::Status(status) => response.status(status).body(Body::empty()),
        Answer::WithHeader(status, name, value) => response.status(status).header(name, value).body(Body::empty()),
        Answer::When(go_ahead) => {
            go_ahead.cancelled().await;
            response.body(Body::empty())
        }
        Answer::Never => std::future::pending().await,
        Answer::Endless => {
            let chunks = stream::repeat(Bytes::from_static(&[b'x'; 16 * 1024])).map(Ok::<_, Infallible>);
            response.body(Body::from_stream(chunks))
        }
    }
    .unwrap()
}
