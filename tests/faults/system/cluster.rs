//! A primary and its synchronous standby, which can change places any number of times.

use std::path::Path;

use anyhow::Result;

use super::clock::Clock;
use super::node::{Fittings, Node};
use super::programs::Programs;
use super::proxy::Proxy;

/// Its commit needs the WAL and the standby, and no table.
pub const WRITE: &str = "select pg_logical_emit_message(true, 'faults', '')";

pub struct Cluster {
    pub primary: Node,
    pub standby: Node,
    /// It names both servers, so after every other promotion the standby comes first.
    pub url: String,
    /// The same through their poolers, where they have them.
    pub pooled_url: String,
    pub clock: Option<Clock>,
    pub is_synchronous: bool,
    has_standby: bool,
}

impl Cluster {
    pub async fn start(programs: &Programs, folder: &Path, fittings: Fittings, is_synchronous: bool) -> Result<Self> {
        let mut primary = Node::new(programs, folder, "postgres-a", &fittings).await?;
        let standby = Node::new(programs, folder, "postgres-b", &fittings).await?;
        primary.create().await?;
        let owner = format!("create role shop login password '{}'", programs.password);
        primary.ask(&format!("{owner}; alter database postgres owner to shop")).await?;
        let url_of = |port: fn(&Node) -> u16| {
            let hosts = format!("127.0.0.1:{},127.0.0.1:{}", port(&primary), port(&standby));
            format!("postgres://shop:{}@{hosts}/postgres", programs.password)
        };
        let url = url_of(|node| node.client_proxy.port());
        let pooled_url = url_of(|node| node.pooler.as_ref().map_or(node.client_proxy.port(), |pooler| pooler.port));
        let clock = fittings.clock;
        let mut cluster = Self { primary, standby, url, pooled_url, clock, is_synchronous, has_standby: false };
        cluster.restore_standby().await?;
        Ok(cluster)
    }

    pub fn client_proxies(&self) -> Vec<Proxy> {
        vec![self.primary.client_proxy.clone(), self.standby.client_proxy.clone()]
    }

    pub async fn until_writable(&mut self) -> Result<()> {
        self.primary.ask(WRITE).await.map(drop)
    }

    /// The new primary commits alone until `restore_standby`. The old one is left as it is.
    pub async fn promote(&mut self) -> Result<()> {
        self.standby.ask("select pg_promote(wait => false)").await?;
        self.standby.until_true("not pg_is_in_recovery()").await?;
        std::mem::swap(&mut self.primary, &mut self.standby);
        self.has_standby = false;
        self.until_writable().await
    }

    pub async fn restore_standby(&mut self) -> Result<()> {
        if self.has_standby {
            return Ok(());
        }
        self.standby.follow(&self.primary).await?;
        self.primary.until_true("exists (select from pg_stat_replication where state = 'streaming')").await?;
        if self.is_synchronous {
            self.primary.ask("alter system set synchronous_standby_names = '*'").await?;
            self.primary.ask("select pg_reload_conf()").await?;
            self.primary.until_true("exists (select from pg_stat_replication where sync_state = 'sync')").await?;
            // It is the checkpointer that tells backends to wait, and it reads the setting between checkpoints.
            self.primary.ask("checkpoint").await?;
        }
        self.has_standby = true;
        self.until_writable().await
    }
}
