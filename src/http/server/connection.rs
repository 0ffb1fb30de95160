//! Speaks HTTP/1.1 on one connection.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::extract::ConnectInfo;
use axum::http::Request;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::FutureExt;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio_util::sync::CancellationToken;

use super::activity::Activity;
use super::answer::Answerer;
use super::socket::Socket;
use crate::store::Error;

const MAX_HEAD_BYTES: usize = 128 * 1024;
const REFUSAL_LIMIT: Duration = Duration::from_secs(1);

pub async fn serve(
    answerer: Arc<Answerer>,
    stream: TcpStream,
    peer: SocketAddr,
    activity: Arc<Activity>,
    shutdown: CancellationToken,
) {
    let _ = stream.set_nodelay(true);
    let service = service_fn(|mut request: Request<Incoming>| {
        activity.request_began();
        request.extensions_mut().insert(ConnectInfo(peer));
        answerer
            .answer(request)
            .map(|response| Ok::<_, Infallible>(response.map(|body| WatchedBody { body, activity: activity.clone() })))
    });
    let mut connection = pin!(
        http1::Builder::new()
            // `Connections` keeps the time, and `Socket` notices a client that has gone.
            .header_read_timeout(None)
            .half_close(true)
            .max_buf_size(MAX_HEAD_BYTES)
            .serve_connection(TokioIo::new(Socket { stream, activity: &activity }), service)
    );
    tokio::select! {
        biased;
        _ = connection.as_mut() => return,
        () = shutdown.cancelled() => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}

/// Answers `busy` to whatever a connection asks first, and closes it.
pub async fn refuse(mut stream: TcpStream) {
    let refusal = async {
        let mut builder = http1::Builder::new();
        builder.header_read_timeout(None).keep_alive(false).max_buf_size(MAX_HEAD_BYTES);
        let _ = builder.serve_connection(TokioIo::new(&mut stream), service_fn(busy)).await;
        // Closing on a body that is unread would reset the connection, and the answer might be lost.
        let _ = stream.shutdown().await;
        let _ = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
    };
    let _ = tokio::time::timeout(REFUSAL_LIMIT, refusal).await;
}

fn busy(_: Request<Incoming>) -> Ready<Result<Response, Infallible>> {
    ready(Ok(Error::refusal("busy", "every connection is in use; try again").into_response()))
}

/// An answer's body. hyper drops it when it has taken the last of it.
struct WatchedBody {
    body: axum::body::Body,
    activity: Arc<Activity>,
}

impl Body for WatchedBody {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.body).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for WatchedBody {
    fn drop(&mut self) {
        self.activity.answer_ended();
    }
}
