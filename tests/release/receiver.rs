//! A webhook's receiver, which fails until it is given the secret to check signatures with.

use std::sync::{Arc, Mutex, OnceLock};

use axum::http::{HeaderMap, StatusCode};
use bytes::Bytes;
use serde_json::Value;

#[derive(Default)]
pub struct Receiver {
    pub secret: OnceLock<String>,
    /// The subjects of the events that it has accepted.
    pub subjects: Mutex<Vec<Value>>,
}

impl Receiver {
    /// Also returns its URL.
    pub async fn start() -> (Arc<Self>, String) {
        let receiver = Arc::new(Self::default());
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (url, shared) = (format!("http://{}/hook", listener.local_addr().unwrap()), receiver.clone());
        let handler = async move |headers: HeaderMap, body: Bytes| shared.receive(&headers, &body);
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        (receiver, url)
    }

    fn receive(&self, headers: &HeaderMap, body: &[u8]) -> StatusCode {
        let verifier = self.secret.get().map(|secret| standardwebhooks::Webhook::new(secret).unwrap());
        if verifier.is_none_or(|verifier| verifier.verify(body, headers).is_err()) {
            return StatusCode::INTERNAL_SERVER_ERROR;
        }
        self.subjects.lock().unwrap().push(serde_json::from_slice::<Value>(body).unwrap()["subject"].take());
        StatusCode::OK
    }
}
