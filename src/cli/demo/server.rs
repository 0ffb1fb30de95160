//! The server that the crowd rushes. The demo's own runs inside this process, so it cannot outlive
//! the demo, and it leaves the first admin key to the first real start.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use serde_json::json;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use url::Url;

use crate::db::pool::Share;
use crate::store::{Error, Store};
use crate::{http, worker};

const JOBS: [&str; 6] = ["events", "expiry", "queues", "pacing", "rejections", "sales"];

#[derive(Default)]
pub struct Server {
    tasks: TaskTracker,
    stop: CancellationToken,
}

/// Where this process reaches a listener of its own.
pub fn own_url(mut address: SocketAddr) -> Result<Url> {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    Ok(format!("http://{address}").parse()?)
}

impl Server {
    /// Serves the API, and `further_routes` beside it.
    pub fn start(store: &Store, shop: &str, listener: TcpListener, further_routes: Router) -> Self {
        let server = Self::default();
        let router = http::router(store.clone(), server.stop.clone(), http::Settings::default()).merge(further_routes);
        server.tasks.spawn(http::server::serve(listener, router, server.stop.clone()));
        for job in JOBS {
            let (store, shop, stop) = (store.clone(), shop.to_owned(), server.stop.clone());
            server.tasks.spawn(async move { worker::repeat(job, &stop, || work(&store, &shop, job)).await });
        }
        server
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
        progress = match store.work(Share::Any, shop, job, &so_far).await {
            Err(Error::Contended) => None,
            next => next?,
        };
    }
    Ok(Duration::from_millis(100))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listener_on_every_address_is_reached_on_loopback() {
        let url = |address: &str| own_url(address.parse().unwrap()).unwrap().to_string();
        assert_eq!(["0.0.0.0:81", "[::]:81"].map(url), ["http://127.0.0.1:81/", "http://[::1]:81/"]);
    }
}
