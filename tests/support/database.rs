//! A database for each test, cloned from a migrated template.
//!
//! The server is the embedded one, unless `EARMARK_TEST_DATABASE_URL` names another, or
//! `EARMARK_TEST_CITUS_URL` names the coordinator of a Citus cluster.

use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use earmark::internals::{Embedded, Target, distribute, migrate};
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio::sync::OnceCell;
use tokio_postgres::Client;

/// Each test's runtime ends with it, so what the tests share lives in this one.
static SHARED: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
static SERVER: OnceCell<Server> = OnceCell::const_new();

struct Server {
    /// The coordinator first, then any Citus workers.
    nodes: Vec<Target>,
    template: String,
    _embedded: Option<Embedded>,
}

impl Server {
    async fn get() -> &'static Self {
        SHARED.spawn(SERVER.get_or_init(Self::start)).await.unwrap()
    }

    async fn start() -> Self {
        let (nodes, embedded) = if std::env::var_os(super::citus::VARIABLE).is_some() {
            (super::citus::cluster().await, None)
        } else if let Ok(url) = std::env::var("EARMARK_TEST_DATABASE_URL") {
            (vec![Target::parse(&url).unwrap()], None)
        } else {
            let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("postgres");
            let settings = [("max_connections", "500"), ("shared_buffers", "256MB")];
            let embedded = Embedded::start_with(&folder, &settings).await.unwrap();
            (vec![embedded.target()], Some(embedded))
        };

        let server = Self { nodes, template: format!("earmark_test_{}", std::process::id()), _embedded: embedded };
        server.drop_leftovers().await;
        server.on_every_node(&format!("create database {}", server.template)).await;
        let template = server.nodes[0].with_database(&server.template);
        migrate(&template).await.unwrap();
        if server.nodes.len() > 1 {
            super::citus::join(&server.nodes, &server.template).await;
            distribute(&template, 4).await.unwrap();
            // Citus keeps connections of its own, and a template must have none.
            server.on_every_node(&format!("alter database {} allow_connections false", server.template)).await;
            let end_them = format!(
                "select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = '{}'",
                server.template
            );
            server.on_every_node(&end_them).await;
        }
        server
    }

    /// A database's name has the id of the process that made it.
    async fn drop_leftovers(&self) {
        let admin = Session::open(&self.nodes[0]).await;
        for row in admin.rows("select datname from pg_database where datname ~ '^earmark_test_[0-9]+'").await {
            let name = row["datname"].as_str().unwrap();
            let pid: i32 = name.split('_').nth(2).unwrap().parse().unwrap();
            if pid as u32 == std::process::id()
                || nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), None).is_err()
            {
                self.on_every_node(&format!("drop database if exists {name} with (force)")).await;
            }
        }
    }

    async fn on_every_node(&self, sql: &str) {
        for node in &self.nodes {
            Session::open(node).await.run(sql).await;
        }
    }
}

pub struct Database {
    pub target: Target,
    pub name: String,
}

impl Database {
    /// With Earmark installed, and on Citus distributed.
    pub async fn new() -> Self {
        Self::create(&format!("template {}", Server::get().await.template)).await
    }

    pub async fn empty() -> Self {
        Self::create("").await
    }

    async fn create(options: &str) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let server = Server::get().await;
        let name = format!("{}_{}", server.template, COUNT.fetch_add(1, Ordering::Relaxed));
        server.on_every_node(&format!("create database {name} {options}")).await;
        Self { target: server.nodes[0].with_database(&name), name }
    }

    /// A connection of its own, as someone at psql has.
    pub async fn session(&self) -> Session {
        Session::open(&self.target).await
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let sql = format!("drop database if exists {} with (force)", self.name);
        SHARED.spawn(async move { Server::get().await.on_every_node(&sql).await });
    }
}

pub struct Session(pub Client);

impl Session {
    pub async fn open(target: &Target) -> Self {
        Self(target.connect().await.unwrap())
    }

    pub async fn run(&self, sql: &str) {
        self.0.batch_execute(sql).await.unwrap_or_else(|error| panic!("{sql}: {error:?}"));
    }

    /// The SQLSTATE and message with which Postgres refuses the statements.
    pub async fn error(&self, sql: &str) -> (String, String) {
        let error = self.0.batch_execute(sql).await.expect_err(sql);
        let error = error.as_db_error().unwrap();
        (error.code().code().to_owned(), error.message().to_owned())
    }

    /// Each row of a query as a JSON object.
    pub async fn rows(&self, query: &str) -> Vec<Value> {
        let rows = self.0.query_typed(&format!("select to_json(q) from ({query}) q"), &[]).await;
        rows.unwrap_or_else(|error| panic!("{query}: {error:?}")).iter().map(|row| row.get(0)).collect()
    }

    /// The one row of a public function, as in `call("confirm(id => 'o-1')")`.
    pub async fn call(&self, call: &str) -> Value {
        let [row] = self.rows(&format!("select * from earmark.{call}")).await.try_into().expect(call);
        row
    }

    /// The first column of the one row of a query.
    pub async fn value(&self, query: &str) -> Value {
        let [row] = self.rows(query).await.try_into().expect(query);
        row.as_object().unwrap().values().next().unwrap().clone()
    }
}
