//! A database for each test.

use std::sync::atomic::{AtomicU32, Ordering};

use earmark::internals::Target;

use super::pooler::Pooler;
use super::server::Server;
use super::{Host, Session};

pub struct Database {
    /// The way in that Earmark is given.
    pub target: Target,
    pub name: String,
    /// The same, but past any pooler.
    pub direct: Target,
    server: &'static Server,
    _pooler: Option<Pooler>,
}

impl Database {
    /// With Earmark installed, and on Citus distributed.
    pub async fn new() -> Self {
        Self::create(&Server::get().await.template, Host::of_the_suite()).await
    }

    pub async fn empty() -> Self {
        Self::empty_on(Host::of_the_suite()).await
    }

    pub async fn empty_on(host: Host) -> Self {
        Self::create("template0", host).await
    }

    async fn create(template: &str, host: Host) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let server = Server::get().await;
        let name = format!("{}_{}", server.template, COUNT.fetch_add(1, Ordering::Relaxed));
        let direct = server.create(&name, template, host).await;
        let pooler = match host.pgbouncer {
            Some(pool_size) => Some(Pooler::start(&direct, pool_size).await),
            None => None,
        };
        let target = pooler.as_ref().map_or(&direct, |pooler| &pooler.target).clone();
        Self { target, name, direct, server, _pooler: pooler }
    }

    /// A connection of its own, as Earmark's role.
    pub async fn session(&self) -> Session {
        Session::open(&self.direct).await
    }

    /// A superuser's, for what a test needs and Earmark does not: roles, extensions, others' backends.
    pub async fn admin(&self) -> Session {
        Session::open(&self.as_admin()).await
    }

    /// The same, on the node where the default shop's batches run.
    pub async fn admin_at_the_shop(&self) -> Session {
        let has_it = "select exists (select from pg_dist_placement join pg_dist_local_group using (groupid)
                      where shardid = get_shard_id_for_distribution_column('earmark_core.shops', 'default'))";
        for worker in &self.server.nodes[1..] {
            let session = Session::open(&worker.with_database(&self.name)).await;
            if session.value(has_it).await == true {
                return session;
            }
        }
        self.admin().await
    }

    pub fn as_admin(&self) -> Target {
        self.server.nodes[0].with_database(&self.name)
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        self.server.drop_soon(std::mem::take(&mut self.name));
    }
}
