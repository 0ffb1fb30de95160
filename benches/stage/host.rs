//! The scratch folder and the one Postgres that every turn uses.

use std::cell::Cell;
use std::process::Command;
use std::time::{Duration, Instant};

use ::earmark::internals::{Embedded, Target};
use anyhow::{Context, Result, ensure};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;

use super::{process, usage};
use crate::contender::{Contender, Store};
use crate::options::Options;

/// Enough for 10,000 connections, at either end.
const OPEN_FILES: u64 = 16_384;

/// Postgres as it comes, with room for the data and the log of a turn. The embedded server's other
/// settings were chosen for Earmark, so they are undone.
const SETTINGS: [(&str, &str); 9] = [
    ("shared_buffers", "1GB"),
    ("max_wal_size", "8GB"),
    ("effective_cache_size", "4GB"),
    ("work_mem", "4MB"),
    ("checkpoint_timeout", "5min"),
    ("random_page_cost", "4"),
    ("jit", "on"),
    ("autovacuum_naptime", "1min"),
    ("autovacuum_vacuum_cost_limit", "-1"),
];

pub struct Stage {
    pub options: Options,
    pub(super) postgres: Embedded,
    pub(super) scratch: TempDir,
    /// Absent where `redis-server` is not installed.
    pub(super) redis_version: Option<String>,
    databases_made: Cell<u32>,
}

impl Stage {
    pub async fn set_up(options: Options) -> Result<Self> {
        let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
        setrlimit(Resource::RLIMIT_NOFILE, soft.max(OPEN_FILES).min(hard), hard)?;
        #[allow(deprecated, reason = "ring is the only provider built in")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        std::fs::create_dir_all(options.output_dir())?;
        std::fs::write(process::log_path(&options), "")?;

        let scratch = TempDir::with_prefix_in("earmark-bench-", &options.scratch)
            .with_context(|| format!("cannot use --scratch {}", options.scratch.display()))?;
        let settings = options.settings.iter();
        let settings: Vec<_> = SETTINGS.into_iter().chain(settings.map(|(k, v)| (k.as_str(), v.as_str()))).collect();
        let postgres = Embedded::start_with(&scratch.path().join("postgres"), &settings).await?;
        Ok(Self { options, postgres, scratch, redis_version: redis_version(), databases_made: Cell::new(0) })
    }

    pub async fn clear(self) {
        self.postgres.stop().await;
    }

    /// The `usual` contenders, or those of the `able` that `--only` names.
    pub fn contenders(&self, usual: &[Contender], able: &[Contender]) -> Vec<Contender> {
        let only = &self.options.only;
        let mut chosen = if only.is_empty() { usual } else { able }.to_vec();
        chosen.retain(|contender| only.is_empty() || only.contains(contender));
        if self.redis_version.is_none() {
            chosen.retain(|contender| !matches!(contender.store(), Store::Redis(_)));
        }
        chosen
    }

    /// The private memory of each of Postgres's processes, in megabytes.
    pub fn postgres_memory(&self) -> Vec<f64> {
        let processes = self.postgres.pid().and_then(usage::children).unwrap_or_default();
        processes.into_iter().filter_map(usage::private_megabytes).collect()
    }

    pub(super) async fn create_database(&self) -> Result<Target> {
        let number = self.databases_made.replace(self.databases_made.get() + 1);
        let name = format!("turn_{number}");
        let server = self.postgres.target();
        let create = format!("create database {name}");
        server.connect().await?.batch_execute(&create).await?;
        Ok(server.with_database(&name))
    }

    /// This forces a checkpoint too, so that no turn pays for the one before.
    pub(super) async fn drop_database(&self, database: &Target) -> Result<()> {
        let name = database.config().get_dbname().context("no database")?;
        let drop = format!("drop database {name} with (force)");
        let client = self.postgres.target().connect().await?;
        Ok(client.batch_execute(&drop).await?)
    }

    /// Sends SIGKILL to every process of this Postgres, and waits for it to recover.
    pub(super) async fn crash_postgres(&self) -> Result<()> {
        let server = self.postgres.target();
        let client = server.connect().await?;
        let processes = client.query("select pid from pg_stat_activity", &[]).await?;
        let postmaster = self.postgres.pid().context("Postgres is down")?;
        kill(Pid::from_raw(i32::try_from(postmaster)?), Signal::SIGKILL)?;
        for process in processes {
            // Some have noticed already, and gone.
            let _ = kill(Pid::from_raw(process.get(0)), Signal::SIGKILL);
        }
        wait_until("Postgres to start again", async || {
            Ok(self.postgres.pid() != Some(postmaster) && server.connect().await.is_ok())
        })
        .await
    }
}

fn redis_version() -> Option<String> {
    let output = Command::new("redis-server").arg("--version").output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    let version = text.split(' ').find_map(|word| word.strip_prefix("v="));
    version.map(str::to_owned)
}

/// Asks often at first, and then at a fiftieth of the time waited, so that asking costs little.
pub async fn wait_until(what: &str, is_done: impl AsyncFn() -> Result<bool>) -> Result<()> {
    const LIMIT: Duration = Duration::from_secs(600);
    let started = Instant::now();
    while !is_done().await? {
        ensure!(started.elapsed() < LIMIT, "waited {LIMIT:?} for {what}");
        tokio::time::sleep((started.elapsed() / 50).max(Duration::from_millis(5))).await;
    }
    Ok(())
}
