//! Accepts connections, gives each request an id and a log line, and shuts down gracefully.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::ConnectInfo;
use axum::http::{HeaderName, HeaderValue, Request};
use axum::response::Response;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower_service::Service;

use super::problem::Cause;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
/// Longer than the minute for which load balancers commonly keep an idle connection.
const IDLE_LIMIT: Duration = Duration::from_secs(75);
const DRAIN_LIMIT: Duration = Duration::from_secs(25);
const MAX_HEAD_BYTES: usize = 128 * 1024;
/// Further requests in the same second are logged at debug level, so that a crowd cannot flood the log.
const LOGGED_PER_SECOND: u64 = 50;

/// Serves until `shutdown`, then answers the requests that it has accepted.
pub async fn serve(listener: TcpListener, router: Router, shutdown: CancellationToken) {
    let connections = TaskTracker::new();
    let server = Arc::new(Server {
        router,
        next_id: AtomicU64::new(rand::random()),
        started: Instant::now(),
        logged: AtomicU64::new(0),
    });
    while let Some(accepted) = shutdown.run_until_cancelled(listener.accept()).await {
        match accepted {
            // A child token has a lock of its own, and a connection polls it often.
            Ok((stream, peer)) => {
                drop(connections.spawn(server.clone().converse(stream, peer, shutdown.child_token())))
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    connections.close();
    if tokio::time::timeout(DRAIN_LIMIT, connections.wait()).await.is_err() {
        tracing::warn!(connections = connections.len(), "stopped waiting for unfinished requests");
    }
}

struct Server {
    router: Router,
    next_id: AtomicU64,
    started: Instant,
    /// The current second in the high half, and the requests seen in it in the low half.
    logged: AtomicU64,
}

impl Server {
    async fn converse(self: Arc<Self>, stream: TcpStream, peer: SocketAddr, shutdown: CancellationToken) {
        let _ = stream.set_nodelay(true);
        let service = hyper::service::service_fn(|mut request: Request<Incoming>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            self.answer(request)
        });
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(IDLE_LIMIT)
                .max_buf_size(MAX_HEAD_BYTES)
                .serve_connection(TokioIo::new(stream), service)
        );
        tokio::select! {
            biased;
            _ = connection.as_mut() => return,
            () = shutdown.cancelled() => connection.as_mut().graceful_shutdown(),
        }
        let _ = connection.await;
    }

    async fn answer(&self, request: Request<Incoming>) -> Result<Response, Infallible> {
        let started = Instant::now();
        let id = self.request_id(&request);
        let (method, uri) = (request.method().clone(), request.uri().clone());
        let mut response = self.router.clone().call(request).await?;

        macro_rules! log {
            ($level:ident $(, $field:ident = $value:expr)?) => {
                tracing::$level!(
                    request_id = id.to_str().unwrap_or_default(), %method, path = uri.path(), status = response.status().as_u16(),
                    micros = started.elapsed().as_micros() as u64, $($field = $value,)? "request"
                )
            };
        }
        match (response.extensions().get::<Cause>(), self.within_log_budget(started)) {
            (Some(cause), within) if within || response.status() == 500 => log!(warn, cause = &*cause.0),
            (_, true) if !matches!(uri.path(), "/healthz" | "/readyz") => log!(info),
            _ => log!(debug),
        }
        response.headers_mut().insert(REQUEST_ID, id);
        Ok(response)
    }

    /// The caller's own, where it is short and plain.
    fn request_id(&self, request: &Request<Incoming>) -> HeaderValue {
        let is_plain =
            |id: &&HeaderValue| (1..=128).contains(&id.len()) && id.as_bytes().iter().all(u8::is_ascii_graphic);
        request
            .headers()
            .get(REQUEST_ID)
            .filter(is_plain)
            .cloned()
            .unwrap_or_else(|| self.next_id.fetch_add(1, Ordering::Relaxed).into())
    }

    fn within_log_budget(&self, now: Instant) -> bool {
        let second = (now - self.started).as_secs();
        self.logged.fetch_max(second << 32, Ordering::Relaxed);
        self.logged.fetch_add(1, Ordering::Relaxed) & u64::from(u32::MAX) < LOGGED_PER_SECOND
    }
}
