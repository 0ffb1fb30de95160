//! The server that the crowd rushes. The demo's own runs inside this process, so it cannot outlive
//! the demo, and it leaves the first admin key to the first real start.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tokio_postgres::types::Type;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use url::Url;

use crate::cli::serve::listen;
use crate::db::pool::Share;
use crate::store::{Error, Store};
use crate::{http, worker};

pub struct Server {
    pub url: Url,
    tasks: TaskTracker,
    stop: CancellationToken,
}

impl Server {
    pub fn running_at(url: Url) -> Self {
        Self { url, tasks: TaskTracker::new(), stop: CancellationToken::new() }
    }

    pub async fn start(store: &Store, shop: &str) -> Result<Self> {
        let listener = listen("127.0.0.1:0").await.context("cannot listen on 127.0.0.1")?;
        let server = Self::running_at(format!("http://{}", listener.local_addr()?).parse()?);
        let router = http::router(store.clone(), server.stop.clone());
        server.tasks.spawn(http::server::serve(listener, router, server.stop.clone()));
        for job in ["events", "expiry"] {
            let (store, shop, stop) = (store.clone(), shop.to_owned(), server.stop.clone());
            server.tasks.spawn(async move { worker::repeat(job, &stop, || work(&store, &shop, job)).await });
        }
        Ok(server)
    }

    pub async fn stop(self) {
        self.stop.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}

/// A round of a worker's job in this shop alone: other shops' work is their deployment's.
async fn work(store: &Store, shop: &str, job: &str) -> Result<Duration, Error> {
    let mut progress = Some(json!({}));
    while let Some(so_far) = progress {
        let params = [(&shop as _, Type::TEXT), (&job as _, Type::TEXT), (&so_far as _, Type::JSONB)];
        progress = match store.query(Share::Any, "select earmark_core.work($1, $2, $3)", &params).await {
            Err(Error::Contended) => None,
            rows => rows?[0].try_get::<_, Option<Value>>(0)?,
        };
    }
    Ok(Duration::from_millis(100))
}
