//! Finds the host that takes a connection. The driver would wait for each in turn, and so never get
//! past a former primary that has gone silent.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use rand::seq::SliceRandom;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::JoinHandle;
use tokio_postgres::config::LoadBalanceHosts;
use tokio_postgres::{AsyncMessage, Client, Config, Connection, Error, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

/// How long a host has to itself, before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Hosts {
    /// One for each host.
    configs: Vec<Config>,
    last_reached: Arc<AtomicUsize>,
}

impl Hosts {
    pub fn new(configs: Vec<Config>) -> Self {
        Self { configs, last_reached: Arc::default() }
    }

    pub fn set_database(&mut self, name: &str) {
        for config in &mut self.configs {
            config.dbname(name);
        }
    }

    /// Fails once every host has. While one is silent the others are asked again, since a standby may be
    /// promoted meanwhile. The task drives the connection until the client is dropped.
    pub async fn connect(&self, tls: &MakeRustlsConnect) -> Result<(Client, JoinHandle<()>), Error> {
        let try_host = |host: usize| async move { (host, self.configs[host].connect(tls.clone()).await) };
        let started = Instant::now();
        let mut turns = self.order();
        let mut has_failed = vec![false; turns.len()];
        let mut refusal: Option<Error> = None;
        let mut tries: FuturesUnordered<_> = turns.pop_front().map(try_host).into_iter().collect();
        loop {
            let pause = HEAD_START.max(started.elapsed() / 2);
            match tokio::time::timeout(pause, tries.next()).await {
                Ok(Some((host, Ok((client, connection))))) => {
                    self.last_reached.store(host, Ordering::Relaxed);
                    return Ok((client, tokio::spawn(drive(connection))));
                }
                Ok(Some((host, Err(error)))) => {
                    has_failed[host] = true;
                    // A server's own words, such as of a wrong password, say more than another's absence.
                    let error = refusal.take().filter(|_| error.code().is_none()).unwrap_or(error);
                    if !has_failed.contains(&false) {
                        return Err(error);
                    }
                    refusal = Some(error);
                    tries.extend(turns.pop_front_if(|next| !has_failed[*next]).map(try_host));
                    turns.push_back(host);
                }
                Ok(None) | Err(_) => tries.extend(turns.pop_front().map(try_host)),
            }
        }
    }

    /// The host that was reached last comes first, so a former primary that returns is not preferred.
    fn order(&self) -> VecDeque<usize> {
        let mut order: Vec<usize> = (0..self.configs.len()).collect();
        match self.configs[0].get_load_balance_hosts() {
            LoadBalanceHosts::Random => order.shuffle(&mut rand::rng()),
            _ => order[..=self.last_reached.load(Ordering::Relaxed)].rotate_right(1),
        }
        order.into()
    }
}

async fn drive(mut connection: Connection<Socket, impl AsyncRead + AsyncWrite + Unpin>) {
    while let Some(message) = poll_fn(|context| connection.poll_message(context)).await {
        match message {
            // Postgres goes on to report success, for a commit that a promotion would lose.
            Ok(AsyncMessage::Notice(notice)) if notice.routine() == Some("SyncRepWaitForLSN") => {
                return tracing::warn!("a commit's wait for the standby was cancelled, so it counts as unanswered");
            }
            Ok(_) => {}
            Err(error) => return tracing::debug!(%error, "a Postgres connection ended"),
        }
    }
}
