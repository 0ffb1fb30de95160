//! One connection to the API, on which a test decides what is sent and when it is read.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::time::timeout;

use crate::support::{ADMIN_KEY, World};

/// Only keeps a broken test from hanging.
const LIMIT: Duration = Duration::from_secs(60);
const HEALTHY: &str = r#"{"status":"ok"}"#;

pub struct Client(pub TcpStream);

impl Client {
    pub async fn connect(world: &World) -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(128 * 1024).unwrap();
        Self(socket.connect(world.api.url.trim_start_matches("http://").parse().unwrap()).await.unwrap())
    }

    pub async fn asking(world: &World, path: &str) -> Self {
        let mut client = Self::connect(world).await;
        client.ask(path).await;
        client
    }

    /// Between requests.
    pub async fn idle(world: &World) -> Self {
        let mut client = Self::connect(world).await;
        client.assert_served().await;
        client
    }

    /// The same, unless the server turns it away.
    pub async fn try_idle(world: &World) -> Option<Self> {
        let mut client = Self::asking(world, "/healthz").await;
        client.try_read_until(HEALTHY).await.ok().map(|()| client)
    }

    pub async fn streaming(world: &World, query: &str) -> Self {
        let mut client = Self::asking(world, &format!("/v1/events/stream?{query}")).await;
        client.read_until("retry: ").await;
        client
    }

    pub async fn send(&mut self, text: &str) {
        self.0.write_all(text.as_bytes()).await.unwrap();
    }

    pub async fn ask(&mut self, path: &str) {
        self.send(&format!("GET {path} HTTP/1.1\r\nhost: earmark\r\nauthorization: Bearer {ADMIN_KEY}\r\n\r\n")).await;
    }

    pub async fn assert_served(&mut self) {
        self.ask("/healthz").await;
        self.read_until(HEALTHY).await;
    }

    pub async fn read_until(&mut self, wanted: &str) {
        if let Err(seen) = self.try_read_until(wanted).await {
            panic!("closed before {wanted:?}, after {seen:?}");
        }
    }

    /// The error is what came last, where the server ends the connection first.
    async fn try_read_until(&mut self, wanted: &str) -> Result<(), String> {
        let mut seen = Vec::with_capacity(64 * 1024);
        while !String::from_utf8_lossy(&seen).contains(wanted) {
            seen.drain(..seen.len().saturating_sub(1000));
            if timeout(LIMIT, self.0.read_buf(&mut seen)).await.unwrap().unwrap_or(0) == 0 {
                return Err(String::from_utf8_lossy(&seen).into_owned());
            }
        }
        Ok(())
    }

    /// All that arrives until the server ends the connection.
    pub async fn until_closed(&mut self) -> String {
        let mut rest = Vec::new();
        let _ = timeout(LIMIT, self.0.read_to_end(&mut rest)).await.expect("the connection is still open");
        String::from_utf8_lossy(&rest).into_owned()
    }
}
