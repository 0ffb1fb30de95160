//! Successful answers.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::stream::{Stream, StreamExt, once};
use serde::Serialize;

use crate::store::{Answer, Error};

pub type Reply = Result<Response, Error>;

/// How often a quiet stream sends something: well within the minute after which proxies drop a silent connection.
pub const HEARTBEAT: Duration = Duration::from_secs(15);
const REPLAYED: HeaderName = HeaderName::from_static("idempotent-replayed");

pub fn document(status: StatusCode, media_type: &'static str, body: Bytes) -> Response {
    let mut response = Response::new(Body::from(body));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

pub fn json(body: &impl Serialize) -> Reply {
    Ok(document(StatusCode::OK, "application/json", serde_json::to_vec(body)?.into()))
}

/// 201 for what was created, or 202 where it was put in line; else 200. A replay says so.
pub fn rendered(answer: Answer<Bytes>) -> Response {
    let status = match (answer.created, answer.waited) {
        (true, true) => StatusCode::ACCEPTED,
        (true, false) => StatusCode::CREATED,
        (false, _) => StatusCode::OK,
    };
    let mut response = document(status, "application/json", answer.body);
    if answer.replayed {
        response.headers_mut().insert(REPLAYED, HeaderValue::from_static("true"));
    }
    response
}

pub fn answer<T: Serialize>(answer: Answer<T>) -> Reply {
    Ok(rendered(answer.try_map(|body| serde_json::to_vec(&body).map(Bytes::from))?))
}

pub fn server_sent_events<T>(first: T, rest: impl Stream<Item = T> + Send + 'static) -> Response
where
    T: Into<Bytes> + Send + 'static,
{
    let headers = [("content-type", "text/event-stream"), ("cache-control", "no-store"), ("x-accel-buffering", "no")];
    (headers, Body::from_stream(once(async { first }).chain(rest).map(Ok::<_, Infallible>))).into_response()
}
