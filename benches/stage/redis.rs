//! A Redis server of the benchmark's own, on a unix socket.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use redis::aio::MultiplexedConnection;
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::host::Stage;
use super::{process, usage};
use crate::contender::Persistence;
use crate::rivals;

pub struct RedisServer {
    child: Child,
    connection: MultiplexedConnection,
    persistence: Persistence,
    dir: TempDir,
}

const SOCKET: &str = "redis.sock";

impl RedisServer {
    pub async fn start(stage: &Stage, persistence: Persistence) -> Result<Self> {
        let dir = TempDir::with_prefix_in("redis-", stage.scratch.path())?;
        Self::start_in(stage, dir, persistence).await
    }

    async fn start_in(stage: &Stage, dir: TempDir, persistence: Persistence) -> Result<Self> {
        let (append, fsync) = match persistence {
            Persistence::Off => ("no", "no"),
            Persistence::FsyncEverySecond => ("yes", "everysec"),
            Persistence::FsyncAlways => ("yes", "always"),
        };
        let socket = dir.path().join(SOCKET);
        let mut command = Command::new("redis-server");
        command
            .current_dir(dir.path())
            .args(["--port", "0", "--save", "", "--loglevel", "warning"])
            .args(["--appendonly", append, "--appendfsync", fsync])
            .args(["--auto-aof-rewrite-percentage", "0"])
            .args(["--unixsocketperm", "700", "--unixsocket"])
            .arg(&socket)
            .stdout(process::open_log(&stage.options)?);
        let mut child = process::spawn(&mut command, &stage.options)?;
        let connection = loop {
            // While it loads its log, Redis accepts connections but refuses commands.
            if let Ok(mut connection) = rivals::redis::connect(&socket).await
                && redis::cmd("DBSIZE").exec_async(&mut connection).await.is_ok()
            {
                break connection;
            }
            let log = process::log_path(&stage.options);
            let is_running = child.try_wait()?.is_none();
            ensure!(is_running, "Redis did not start; see {}", log.display());
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        };
        Ok(Self { child, connection, persistence, dir })
    }

    pub fn socket(&self) -> PathBuf {
        self.dir.path().join(SOCKET)
    }

    pub fn cpu_seconds(&self) -> Option<f64> {
        usage::cpu_seconds(self.child.id()?)
    }

    pub async fn query<T: redis::FromRedisValue>(&self, command: &redis::Cmd) -> Result<T> {
        Ok(command.query_async(&mut self.connection.clone()).await?)
    }

    /// Sends SIGKILL, and starts it again on what it left.
    pub async fn crash(mut self, stage: &Stage) -> Result<Self> {
        self.child.kill().await?;
        Self::start_in(stage, self.dir, self.persistence).await
    }

    pub async fn stop(mut self) -> Result<()> {
        Ok(self.child.kill().await?)
    }
}
