//! Work that can have no time limit, such as a migration, and so would wait for ever on a server that went silent.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::Target;
use crate::db::server::Server;

const CHECK_EVERY: Duration = Duration::from_secs(1);

impl Target {
    /// Does `work`, which began on `server`, and does it again where another has become the primary meanwhile.
    /// The outer error says that none answers.
    pub async fn while_answering<T>(&self, mut server: Server, work: impl AsyncFn() -> T) -> Result<T> {
        loop {
            tokio::select! {
                done = work() => return Ok(done),
                successor = self.successor_of(server) => server = successor?,
            }
            tracing::warn!("another server has become the primary, so this begins again there");
        }
    }

    async fn successor_of(&self, former: Server) -> Result<Server> {
        let limit = self.connect_limit();
        let mut answered = Instant::now();
        while answered.elapsed() < limit {
            sleep(CHECK_EVERY).await;
            match timeout(limit, self.dial()).await {
                Ok(Ok((client, driver))) => {
                    let _driver = AbortOnDropHandle::new(driver);
                    // A pooler may have no server to spare while the work goes on.
                    if let Ok(Ok(server)) = timeout(CHECK_EVERY, Server::behind(&client)).await
                        && server.primary_since.is_some_and(|since| Some(since) != former.primary_since)
                    {
                        return Ok(server);
                    }
                }
                // One that turns a connection away, say for having too many, is still up.
                Ok(Err(error)) if error.code().is_some() => {}
                _ => continue,
            }
            answered = Instant::now();
        }
        Err(anyhow!("Postgres at {self} has not answered for {} s", limit.as_secs()))
    }
}
