//! The Postgres that the tests share, and the migrated template from which their databases are cloned.
//!
//! It is the embedded one, unless `EARMARK_TEST_DATABASE_URL` names another, or
//! `EARMARK_TEST_CITUS_URL` names the coordinator of a Citus cluster.

use std::path::Path;
use std::sync::{LazyLock, Mutex};

use earmark::internals::{Embedded, Target, distribute, migrate};
use futures_util::future::join_all;
use tokio::runtime::Runtime;
use tokio::sync::OnceCell;

use super::{Host, Session, citus};

/// Each test's runtime ends with it, so what the tests share lives in this one.
static SHARED: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
static SERVER: OnceCell<Server> = OnceCell::const_new();

/// A drop forces a checkpoint, which syncs the hundreds of files of every new database. Those that are
/// dropped together share one, and most are gone before it.
const DROPPED_TOGETHER: usize = 12;

/// Vacuuming a table of Earmark's would tell the planner its size, which on a new installation it does not know.
const COMPACT_CATALOG: [&str; 2] = [
    "vacuum full pg_proc, pg_depend, pg_attribute, pg_class",
    "vacuum freeze pg_proc, pg_depend, pg_attribute, pg_class, pg_type, pg_index, pg_constraint, pg_rewrite",
];

pub struct Server {
    /// As a superuser: the coordinator first, then any Citus workers.
    pub nodes: Vec<Target>,
    /// Also the name of the plain role, and the start of every database's name.
    pub template: String,
    password: String,
    finished: Mutex<Vec<String>>,
    embedded: Option<Embedded>,
}

impl Server {
    pub async fn get() -> &'static Self {
        SHARED.spawn(SERVER.get_or_init(Self::start)).await.unwrap()
    }

    async fn start() -> Self {
        let (nodes, embedded) = if std::env::var_os(citus::VARIABLE).is_some() {
            (citus::cluster().await, None)
        } else if let Ok(url) = std::env::var("EARMARK_TEST_DATABASE_URL") {
            (vec![Target::parse(&url).unwrap()], None)
        } else {
            let embedded = start_embedded().await;
            (vec![embedded.target()], Some(embedded))
        };
        let template = format!("earmark_test_{}", std::process::id());
        let password = hex::encode(rand::random::<[u8; 16]>());
        let server = Self { nodes, template, password, finished: Mutex::default(), embedded };
        server.drop_leftovers().await;
        // Citus takes it to the workers.
        let create_role = format!("create role {} login password '{}'", server.template, server.password);
        Session::open(&server.nodes[0]).await.run(&create_role).await;
        server.make_template().await;
        server
    }

    async fn make_template(&self) {
        let (name, host) = (&self.template, Host::of_the_suite());
        let template = self.create(name, "template0", Host { serializable: false, ..host }).await;
        migrate(&template).await.unwrap();
        let admin = Session::open(&self.nodes[0].with_database(name)).await;
        for statement in COMPACT_CATALOG {
            admin.run(statement).await;
        }
        if self.nodes.len() > 1 {
            citus::join(&self.nodes, name).await;
            distribute(&template, 4).await.unwrap();
            // Citus keeps connections of its own, and a template must have none.
            self.on_every_node(&format!("alter database {name} allow_connections false")).await;
            let end_them =
                format!("select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = '{name}'");
            self.on_every_node(&end_them).await;
        }
    }

    /// The direct way to the new database, as the role that owns it.
    pub async fn create(&self, name: &str, template: &str, host: Host) -> Target {
        let mut target = self.nodes[0].with_database(name);
        if host.owner {
            target =
                Target::parse(&format!("{}&user={}&password={}", target.url(), self.template, self.password)).unwrap();
        }
        let owner = if host.owner { format!("owner {}", self.template) } else { String::new() };
        self.on_every_node(&format!("create database {name} template {template} {owner}")).await;
        if host.serializable {
            self.on_every_node(&format!("alter database {name} set default_transaction_isolation = serializable"))
                .await;
        }
        target
    }

    /// What is left at the end goes at the next run's start.
    pub fn drop_soon(&'static self, name: String) {
        let mut finished = self.finished.lock().unwrap();
        finished.push(name);
        if finished.len() >= DROPPED_TOGETHER || self.embedded.is_none() {
            let names = std::mem::take(&mut *finished);
            SHARED.spawn(async move { self.drop_together(&names).await });
        }
    }

    async fn drop_together(&self, names: &[String]) {
        for node in &self.nodes {
            let sessions = join_all(names.iter().map(|_| Session::open(node))).await;
            let drops: Vec<_> =
                names.iter().map(|name| format!("drop database if exists {name} with (force)")).collect();
            join_all(sessions.iter().zip(&drops).map(|(session, sql)| session.run(sql))).await;
        }
    }

    /// Their names have the id of the process that made them.
    async fn drop_leftovers(&self) {
        let admin = Session::open(&self.nodes[0]).await;
        let left_in = async |catalog: &str, column: &str| {
            let query = format!("select {column} as name from {catalog} where {column} ~ '^earmark_test_[0-9]+'");
            let rows = admin.rows(&query).await;
            rows.iter()
                .map(|row| row["name"].as_str().unwrap().to_owned())
                .filter(|name| is_left_over(name))
                .collect::<Vec<_>>()
        };
        for names in left_in("pg_database", "datname").await.chunks(DROPPED_TOGETHER) {
            self.drop_together(names).await;
        }
        for role in left_in("pg_roles", "rolname").await {
            admin.run(&format!("drop role if exists {role}")).await;
        }
    }

    async fn on_every_node(&self, sql: &str) {
        for node in &self.nodes {
            Session::open(node).await.run(sql).await;
        }
    }
}

fn is_left_over(name: &str) -> bool {
    let pid: i32 = name.split('_').nth(2).unwrap().parse().unwrap();
    pid as u32 == std::process::id() || nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), None).is_err()
}

async fn start_embedded() -> Embedded {
    // One major version cannot open another's files.
    let programs = std::env::var("EARMARK_POSTGRES_BIN").unwrap_or_default().replace('/', "-");
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("postgres{programs}"));
    let settings = [
        ("max_connections", "500"),
        ("shared_buffers", "256MB"),
        // No standby follows this server, so a clone need not go through the WAL.
        ("wal_level", "minimal"),
        ("max_wal_senders", "0"),
        // Postgres's own default. Each nap's end starts a process for every database.
        ("autovacuum_naptime", "1min"),
    ];
    Embedded::start_with(&folder, &settings).await.unwrap()
}
