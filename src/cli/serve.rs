//! The long-running commands: the API, the workers, or both.

mod admin_key;

use anyhow::{Context, Result, ensure};
use clap::Args;
use clap::builder::BoolishValueParser;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket, lookup_host};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::database::{Database, DatabaseArgs};
use super::output;
use crate::{http, worker};

#[derive(Args)]
pub struct WorkerArgs {
    /// Do not migrate; refuse to start on a database that needs it
    #[arg(long, env = "EARMARK_NO_MIGRATE", value_parser = BoolishValueParser::new())]
    no_migrate: bool,
    #[command(flatten)]
    delivery: worker::delivery::Settings,
}

#[derive(Args)]
pub struct ServeArgs {
    /// The address of the API
    #[arg(long, env = "EARMARK_LISTEN", default_value = "127.0.0.1:8080")]
    listen: String,
    /// An admin key for the shop `default`, of 16 characters or more. It replaces its former value, and the key
    /// that a first start makes without it
    #[arg(long, env = "EARMARK_ADMIN_KEY", hide_env_values = true)]
    admin_key: Option<String>,
    /// Leave the background work to `earmark worker` or to pg_cron
    #[arg(long, env = "EARMARK_NO_WORKERS", value_parser = BoolishValueParser::new())]
    no_workers: bool,
    #[command(flatten)]
    connections: http::server::Settings,
    #[command(flatten)]
    guard: http::guard::Settings,
    #[command(flatten)]
    worker: WorkerArgs,
}

impl WorkerArgs {
    async fn open(&self, database: &DatabaseArgs) -> Result<Database> {
        if self.no_migrate { database.open_unchanged().await } else { database.open_and_migrate().await }
    }

    async fn start(&self, database: &Database, tasks: &TaskTracker, stop: &CancellationToken) -> Result<()> {
        database.outlasting_a_failover(async || worker::start(&database.store, tasks, stop, &self.delivery).await).await
    }
}

pub async fn serve(database: &DatabaseArgs, args: ServeArgs) -> Result<()> {
    let admin_key = args.admin_key.as_deref().map(str::trim);
    let data_dir = database.data_dir();
    ensure!(admin_key.is_none_or(|key| key.chars().count() >= 16), "EARMARK_ADMIN_KEY must have 16 characters or more");
    let database = args.worker.open(database).await?;
    let listener = listen(&args.listen)
        .await
        .with_context(|| format!("cannot listen on {} (--listen sets another address)", args.listen))?;
    let shutdown = on_signal()?;

    // Before the workers, which may take the database's last free connection.
    let key = match admin_key {
        Some(key) => database.outlasting_a_failover(async || admin_key::adopt(&database, key).await).await?,
        None => database.outlasting_a_failover(async || admin_key::make_first(&database, &data_dir).await).await?,
    };
    if let Err(error) = output::print(&greeting(&database, &listener, key)?) {
        tracing::warn!(%error, "cannot print the greeting");
    }

    // The workers outlast the API, so that the last requests' events get their positions.
    let (tasks, stop) = (TaskTracker::new(), CancellationToken::new());
    tasks.spawn(worker::warm::run(database.store.clone(), stop.clone()));
    tasks.spawn(worker::restores::run(database.store.clone(), stop.clone()));
    if !args.no_workers {
        args.worker.start(&database, &tasks, &stop).await?;
    }

    let settings =
        http::Settings { webhook_allow_private: args.worker.delivery.webhook_allow_private, guard: args.guard };
    let router = http::router(database.store.clone(), shutdown.clone(), settings);
    let connections = args.connections.within_file_limit(database.store.pool().size());
    // Spawned, since the main thread is not one of the runtime's own.
    tokio::spawn(http::server::serve_with(listener, router, shutdown, connections)).await?;
    stop.cancel();
    tasks.close();
    tasks.wait().await;
    Ok(())
}

pub async fn work(database: &DatabaseArgs, args: WorkerArgs) -> Result<()> {
    let database = args.open(database).await?;
    let (tasks, stop) = (TaskTracker::new(), on_signal()?);
    tasks.spawn(worker::restores::run(database.store.clone(), stop.clone()));
    args.start(&database, &tasks, &stop).await?;
    tracing::info!(database = database.place, "the workers are running");
    tasks.close();
    tasks.wait().await;
    Ok(())
}

pub async fn listen(address: &str) -> Result<TcpListener> {
    // The usual soft limit of 1024 open files is far below a crowd. macOS refuses an unbounded one.
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, hard, hard)
            .or_else(|_| setrlimit(Resource::RLIMIT_NOFILE, soft.max(10_240), hard));
    }
    let address = lookup_host(address).await?.next().context("the name has no address")?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    Ok(socket.listen(16_384)?)
}

/// Cancelled by the first SIGINT or SIGTERM. A second one ends the process at once.
pub fn on_signal() -> Result<CancellationToken> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let shutdown = CancellationToken::new();
    let signalled = shutdown.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            if signalled.is_cancelled() {
                std::process::exit(130);
            }
            tracing::info!("shutting down");
            signalled.cancel();
        }
    });
    Ok(shutdown)
}

fn greeting(database: &Database, listener: &TcpListener, key: admin_key::Mention) -> Result<String> {
    let admin_key::Mention { about: about_key, in_shell: key } = key;
    let url = format!("http://{}", listener.local_addr()?);
    Ok(format!(
        "Earmark is listening on {url}\n  database:  {}\n  admin key: {about_key}\n\nTry it:\n  \
         curl -X PUT -H \"Authorization: Bearer {key}\" {url}/v1/items/SHOE-42\n\n",
        database.place
    ))
}
