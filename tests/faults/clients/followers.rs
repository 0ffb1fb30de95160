//! A webhook's receiver and a NATS stream, which note each event that they accept.

use std::net::Ipv4Addr;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use axum::body::Bytes;
use axum::http::StatusCode;
use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::history::{Arrival, Event};
use crate::system::process::Process;
use crate::system::{free_port, server_program, until};
use crate::wire;

/// Longer than a dead worker's lease, and the retries that follow an outage.
const LONGEST_SILENCE: Duration = Duration::from_secs(45);

#[derive(Default)]
pub struct Inbox {
    pub arrivals: Vec<Arrival>,
    pub is_refusing: bool,
    has_position: Vec<bool>,
    /// How many positions it has, from 1 on and without a gap.
    whole_through: usize,
}

#[derive(Clone, Default)]
pub struct Follower(Arc<Mutex<Inbox>>);

impl Follower {
    pub fn inbox(&self) -> MutexGuard<'_, Inbox> {
        self.0.lock().unwrap()
    }

    /// What cannot be read is missed by the checker.
    fn accept(&self, events: impl IntoIterator<Item = Event>) {
        let inbox = &mut *self.inbox();
        for event in events {
            inbox.arrivals.push(Arrival { position: event.position, digest: wire::digest(event) });
            inbox.has_position.resize(inbox.has_position.len().max(event.position + 2), false);
            inbox.has_position[event.position] = true;
            while inbox.has_position[inbox.whole_through + 1] {
                inbox.whole_through += 1;
            }
        }
    }

    /// False where one event stays away for too long.
    async fn catches_up(&self, position: usize) -> bool {
        let mut progress = (0, Instant::now());
        while self.inbox().whole_through < position && progress.1.elapsed() < LONGEST_SILENCE {
            tokio::time::sleep(Duration::from_millis(50)).await;
            if self.inbox().whole_through > progress.0 {
                progress = (self.inbox().whole_through, Instant::now());
            }
        }
        self.inbox().whole_through >= position
    }
}

pub struct Followers {
    pub webhook: Follower,
    pub broker: Follower,
    pub webhook_url: String,
    pub broker_url: String,
    _nats: Process,
}

impl Followers {
    pub async fn start(folder: &Path, secret: &str) -> Result<Self> {
        let (webhook, broker, port) = (Follower::default(), Follower::default(), free_port()?);
        let mut nats = Command::new(server_program("nats-server"));
        nats.args(["--addr", "127.0.0.1", "--port", &port.to_string(), "--auth", secret, "--jetstream", "--store_dir"]);
        let nats = Process::start(nats.arg(folder), &folder.join("nats.log"))?;
        follow_stream(&format!("127.0.0.1:{port}"), secret, broker.clone()).await?;
        let webhook_url = receive(secret, webhook.clone()).await?;
        Ok(Self { webhook, broker, webhook_url, broker_url: format!("nats://{secret}@127.0.0.1:{port}"), _nats: nats })
    }

    pub async fn catch_up(&self, position: usize) -> bool {
        tokio::join!(self.webhook.catches_up(position), self.broker.catches_up(position)) == (true, true)
    }
}

async fn receive(secret: &str, follower: Follower) -> Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let url = format!("http://{}/{secret}", listener.local_addr()?);
    let take = async move |body: Bytes| {
        if follower.inbox().is_refusing {
            return StatusCode::SERVICE_UNAVAILABLE;
        }
        follower.accept(wire::batch(&body).unwrap_or_default());
        StatusCode::NO_CONTENT
    };
    let routes = axum::Router::new().route(&format!("/{secret}"), axum::routing::post(take));
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(url)
}

/// The stream sends on each message that it has stored, and so need keep few.
async fn follow_stream(address: &str, token: &str, follower: Follower) -> Result<()> {
    let mut client = None;
    until("NATS listens", async || {
        let options = async_nats::ConnectOptions::with_token(token.into()).subscription_capacity(1 << 22);
        client = options.connect(address).await.ok();
        Ok(client.is_some())
    })
    .await?;
    let client = client.context("no client")?;
    let mut stored = client.subscribe("stored.>").await?;
    let stream = json!({"name": "EARMARK", "subjects": ["earmark.>"], "storage": "memory", "max_msgs": 1000,
                        "republish": {"src": "earmark.>", "dest": "stored.>"}});
    let answer = client.request("$JS.API.STREAM.CREATE.EARMARK", stream.to_string().into()).await?;
    let answer: Value = serde_json::from_slice(&answer.payload)?;
    ensure!(answer["error"].is_null(), "NATS made no stream: {answer}");
    tokio::spawn(async move {
        while let Some(message) = stored.next().await {
            follower.accept(wire::event(&message.payload));
        }
    });
    Ok(())
}
