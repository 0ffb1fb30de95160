//! A TCP proxy on loopback between Earmark and its database, which fails as the test tells it to.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio_postgres::config::{Config, Host};
use tokio_util::either::Either;
use tokio_util::sync::CancellationToken;

use crate::support::{Database, Process, World, eventually};

/// A statement with this in its arguments goes no further until `let_through`.
pub const HELD_UP: &str = "held-up";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mode {
    #[default]
    Pass,
    /// Passes, but takes seconds to connect.
    Distant,
    /// Logs in, and then passes no statement on.
    LosesStatements,
    Refuse,
    /// Stays connected and says nothing, even after the next change of mode.
    Hang,
}

#[derive(Default)]
struct State {
    url: String,
    mode: Mode,
    cut: CancellationToken,
    gate: CancellationToken,
    accepted: usize,
    held_up: usize,
}

#[derive(Clone, Default)]
pub struct Proxy(Arc<Mutex<State>>);

impl Proxy {
    /// `world.sql` goes to the database directly.
    pub async fn world(args: &[&str]) -> (World, Self) {
        let (database, proxy) = (Database::new().await, Self::default());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let config = database.target.config().clone();
        let url = format!(
            "host=127.0.0.1 port={} sslmode=disable dbname={} user='{}' password='{}'",
            listener.local_addr().unwrap().port(),
            database.name,
            config.get_user().unwrap(),
            String::from_utf8_lossy(config.get_password().unwrap_or_default()),
        );
        proxy.0.lock().unwrap().url.clone_from(&url);
        let accepting = proxy.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(accepting.clone().link(client, config.clone()));
            }
        });
        let (process, api) = Process::serve(&database, &[&["--database-url", &url], args].concat()).await;
        (World { api, sql: database.session().await, process, database }, proxy)
    }

    /// Ends the connections that there are: with `Refuse` it closes them, and otherwise they hang.
    pub fn switch(&self, mode: Mode) {
        let mut state = self.0.lock().unwrap();
        state.mode = mode;
        std::mem::take(&mut state.cut).cancel();
    }

    pub fn url(&self) -> String {
        self.0.lock().unwrap().url.clone()
    }

    pub fn accepted(&self) -> usize {
        self.0.lock().unwrap().accepted
    }

    pub async fn until_holding(&self, statements: usize) {
        eventually("statements are held up", async || (self.0.lock().unwrap().held_up >= statements).then_some(()))
            .await;
    }

    pub fn let_through(&self) {
        self.0.lock().unwrap().gate.cancel();
    }

    async fn link(self, mut client: TcpStream, database: Config) {
        let (mode, cut) = {
            let mut state = self.0.lock().unwrap();
            state.accepted += 1;
            (state.mode, state.cut.clone())
        };
        if mode == Mode::Distant {
            tokio::time::sleep(Duration::from_millis(2500)).await;
        }
        if matches!(mode, Mode::Pass | Mode::Distant | Mode::LosesStatements)
            && cut.run_until_cancelled(self.relay(&mut client, &database)).await.is_some()
        {
            return;
        }
        if mode != Mode::Refuse && self.0.lock().unwrap().mode != Mode::Refuse {
            let _ = tokio::io::copy(&mut client, &mut tokio::io::sink()).await;
        }
    }

    async fn relay(&self, client: &mut TcpStream, database: &Config) -> io::Result<()> {
        let port = database.get_ports().first().copied().unwrap_or(5432);
        let server = match &database.get_hosts()[0] {
            Host::Tcp(host) => Either::Left(TcpStream::connect((host.as_str(), port)).await?),
            Host::Unix(folder) => Either::Right(UnixStream::connect(folder.join(format!(".s.PGSQL.{port}"))).await?),
        };
        client.set_nodelay(true)?;
        let ((from_client, mut to_client), (mut from_server, to_server)) = (client.split(), tokio::io::split(server));
        tokio::select! {
            sent = self.forward(from_client, to_server) => sent,
            answered = tokio::io::copy(&mut from_server, &mut to_client) => answered.map(drop),
        }
    }

    async fn forward(&self, mut from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin) -> io::Result<()> {
        let mut bytes = Vec::with_capacity(64 * 1024);
        while from.read_buf(&mut bytes).await? > 0 {
            if String::from_utf8_lossy(&bytes).contains(HELD_UP) {
                let gate = {
                    let mut state = self.0.lock().unwrap();
                    state.held_up += 1;
                    state.gate.clone()
                };
                gate.cancelled().await;
            }
            let is_statement = String::from_utf8_lossy(&bytes).contains("select");
            if !is_statement || self.0.lock().unwrap().mode != Mode::LosesStatements {
                to.write_all(&bytes).await?;
            }
            bytes.clear();
        }
        Ok(())
    }
}
