//! Routes a request, and gives it an id, a log line and its place in the metrics.

use std::convert::Infallible;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use axum::Router;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Request, StatusCode};
use axum::response::Response;
use futures_util::FutureExt;
use futures_util::future::Either;
use hyper::body::Incoming;
use tower_service::Service;

use super::throttle::Throttle;
use crate::http::problem::Cause;
use crate::metrics;
use crate::trace::{self, TraceParent};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const REPLAYED: HeaderName = HeaderName::from_static("idempotent-replayed");
const TRACE_PARENT: HeaderName = HeaderName::from_static(trace::HEADER);
/// Further requests in the same second are logged at debug level, so that a crowd cannot flood the log.
const LOGGED_PER_SECOND: u64 = 50;

pub struct Answerer {
    router: Router,
    throttle: Throttle,
    next_id: AtomicU64,
    started: Instant,
    /// The current second in the high half, and the requests seen in it in the low half.
    logged: AtomicU64,
}

impl Answerer {
    pub fn new(router: Router) -> Self {
        Self {
            router,
            throttle: Throttle::new(),
            next_id: AtomicU64::new(rand::random()),
            started: Instant::now(),
            logged: AtomicU64::new(0),
        }
    }

    /// Not an `async fn`, whose future would keep room for the request in every connection.
    pub fn answer(&self, request: Request<Incoming>) -> impl Future<Output = Response> {
        let started = Instant::now();
        let (id, trace) = (self.request_id(request.headers()), trace_parent(request.headers()));
        let (method, uri) = (request.method().clone(), request.uri().clone());
        let routed = match self.throttle.stops(&request) {
            true => Either::Left(Box::pin(self.route_in_turn(request))),
            false => Either::Right(self.router.clone().call(request)),
        };

        metrics::request::observe(trace::within(trace, routed)).map(move |(Ok(mut response), notes)| {
            let took = started.elapsed();
            notes.count(took, || outcome(&response));
            macro_rules! log {
                ($level:ident $(, $field:ident = $value:expr)?) => {
                    tracing::$level!(
                        request_id = id.to_str().unwrap_or_default(), trace_id = trace.as_ref().map(TraceParent::trace_id),
                        %method, path = uri.path(), status = response.status().as_u16(),
                        micros = took.as_micros() as u64, $($field = $value,)? "request"
                    )
                };
            }
            match (response.extensions().get::<Cause>(), self.within_log_budget(started)) {
                (Some(cause), within) if within || response.status() == 500 => log!(warn, cause = &*cause.0),
                (_, true) if !matches!(uri.path(), "/healthz" | "/readyz" | "/metrics") => log!(info),
                _ => log!(debug),
            }
            response.headers_mut().insert(REQUEST_ID, id);
            if let Some(value) = trace.and_then(|trace| HeaderValue::from_str(trace.as_str()).ok()) {
                response.headers_mut().insert(TRACE_PARENT, value);
            }
            response
        })
    }

    async fn route_in_turn(&self, request: Request<Incoming>) -> Result<Response, Infallible> {
        self.throttle.pass().await;
        self.router.clone().call(request).await
    }

    /// The caller's own, where it is short and plain.
    fn request_id(&self, headers: &HeaderMap) -> HeaderValue {
        let is_plain =
            |id: &&HeaderValue| (1..=128).contains(&id.len()) && id.as_bytes().iter().all(u8::is_ascii_graphic);
        let own = headers.get(REQUEST_ID).filter(is_plain).cloned();
        own.unwrap_or_else(|| self.next_id.fetch_add(1, Ordering::Relaxed).into())
    }

    fn within_log_budget(&self, now: Instant) -> bool {
        let second = (now - self.started).as_secs();
        self.logged.fetch_max(second << 32, Ordering::Relaxed);
        self.logged.fetch_add(1, Ordering::Relaxed) & u64::from(u32::MAX) < LOGGED_PER_SECOND
    }
}

/// Of two, neither can be trusted.
fn trace_parent(headers: &HeaderMap) -> Option<TraceParent> {
    let mut values = headers.get_all(TRACE_PARENT).iter();
    TraceParent::parse(values.next()?.as_bytes()).filter(|_| values.next().is_none())
}

/// For an answer that is not a problem document, which has its code.
fn outcome(response: &Response) -> &'static str {
    match response.status() {
        status if status.as_u16() >= 400 => "failed",
        _ if response.headers().contains_key(REPLAYED) => "replayed",
        StatusCode::ACCEPTED => "accepted",
        _ => "ok",
    }
}
