//! How many connections are kept, and how long each may keep Earmark waiting.

use std::time::Duration;

use clap::{Args, value_parser};
use nix::sys::resource::{Resource, getrlimit};

use super::activity::Wait;

const MAX_CONNECTIONS: u64 = 30_000;
const HEAD_SECONDS: u64 = 10;
/// Longer than the minute for which load balancers commonly keep an idle connection.
const IDLE_SECONDS: u64 = 75;
const SEND_SECONDS: u64 = 30;

#[derive(Args)]
#[group(id = "connections")]
pub struct Settings {
    /// The most clients' connections that are kept open. It is lowered to fit the limit on open files
    #[arg(long, env = "EARMARK_MAX_CONNECTIONS", default_value_t = MAX_CONNECTIONS, value_parser = value_parser!(u64).range(1..=1_000_000))]
    max_connections: u64,
    /// How long a request's line and headers may take, from their first byte or from connecting
    #[arg(long, env = "EARMARK_HEAD_TIMEOUT_SECONDS", default_value_t = HEAD_SECONDS, value_parser = value_parser!(u64).range(1..=3600))]
    head_timeout_seconds: u64,
    /// How long a connection is kept between requests
    #[arg(long, env = "EARMARK_IDLE_TIMEOUT_SECONDS", default_value_t = IDLE_SECONDS, value_parser = value_parser!(u64).range(1..=3600))]
    idle_timeout_seconds: u64,
    /// How long a client may leave its answer unread
    #[arg(long, env = "EARMARK_SEND_TIMEOUT_SECONDS", default_value_t = SEND_SECONDS, value_parser = value_parser!(u64).range(1..=3600))]
    send_timeout_seconds: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_connections: MAX_CONNECTIONS,
            head_timeout_seconds: HEAD_SECONDS,
            idle_timeout_seconds: IDLE_SECONDS,
            send_timeout_seconds: SEND_SECONDS,
        }
    }
}

impl Settings {
    pub fn within_file_limit(self, pool_size: usize) -> Self {
        let Ok((files, _)) = getrlimit(Resource::RLIMIT_NOFILE) else { return self };
        let max_connections = self.max_connections.min(room_for_clients(files, pool_size as u64));
        if max_connections < self.max_connections {
            tracing::info!(files, max_connections, "the limit on open files lowers --max-connections");
        }
        Self { max_connections, ..self }
    }

    pub(super) fn max_connections(&self) -> usize {
        self.max_connections as usize
    }

    pub(super) fn timeout_of(&self, wait: Wait) -> Option<Duration> {
        let seconds = match wait {
            Wait::Idle => self.idle_timeout_seconds,
            Wait::Head => self.head_timeout_seconds,
            Wait::Send => self.send_timeout_seconds,
            // The route that reads a body has the limit for it.
            Wait::Body => return None,
        };
        Some(Duration::from_secs(seconds))
    }
}

/// Leaves files for the pool and the cancelling of its statements, and a share for webhooks, probes
/// and the clients that are being turned away.
fn room_for_clients(files: u64, pool_size: u64) -> u64 {
    files.saturating_sub(2 * pool_size + (files / 16).max(256)).max(files / 8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clients_never_get_every_file() {
        assert_eq!([256, 1024, 20_000].map(|files| room_for_clients(files, 16)), [32, 736, 18_718]);
        assert!(room_for_clients(u64::MAX, 1000) > MAX_CONNECTIONS);
    }
}
