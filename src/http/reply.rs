//! Successful answers.

use std::convert::Infallible;
use std::marker::PhantomData;
use std::time::Duration;

use aide::OperationOutput;
use aide::generate::GenContext;
use aide::openapi::{self, MediaType, Operation, SchemaObject};
use axum::body::Body;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::stream::{Stream, StreamExt, once};
use schemars::JsonSchema;
use serde::Serialize;

use crate::store::{Answer, Error};

pub type Reply<T> = Result<Json<T>, Error>;

/// How often a quiet stream sends something: well within the minute after which proxies drop a silent connection.
pub const HEARTBEAT: Duration = Duration::from_secs(15);
const REPLAYED: HeaderName = HeaderName::from_static("idempotent-replayed");

pub fn document(status: StatusCode, media_type: &'static str, body: Bytes) -> Response {
    let mut response = Response::new(Body::from(body));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

/// A response whose body is the JSON of a `T`.
pub struct Json<T>(pub Response, PhantomData<fn() -> T>);

impl<T> Json<T> {
    /// For JSON that a `T` has written already.
    pub fn written(status: StatusCode, body: Bytes) -> Self {
        Self(document(status, "application/json", body), PhantomData)
    }

    pub fn with_status(mut self, status: StatusCode) -> Self {
        *self.0.status_mut() = status;
        self
    }

    pub fn never_stored(mut self) -> Self {
        self.0.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
        self
    }
}

impl<T> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        self.0
    }
}

impl<T: JsonSchema> OperationOutput for Json<T> {
    type Inner = T;

    fn inferred_responses(context: &mut GenContext, _: &mut Operation) -> Vec<(Option<u16>, openapi::Response)> {
        let schema =
            SchemaObject { json_schema: context.schema.subschema_for::<T>(), example: None, external_docs: None };
        let content = [("application/json".into(), MediaType { schema: Some(schema), ..MediaType::default() })].into();
        vec![(Some(200), openapi::Response { description: "OK".into(), content, ..Default::default() })]
    }
}

pub fn json<T: Serialize>(body: T) -> Reply<T> {
    Ok(Json::written(StatusCode::OK, serde_json::to_vec(&body)?.into()))
}

/// 201 for what was created, or 202 where it was queued; else 200. A replay says so.
pub fn written<T>(answer: Answer<Bytes>) -> Json<T> {
    let status = match (answer.created, answer.waited) {
        (true, true) => StatusCode::ACCEPTED,
        (true, false) => StatusCode::CREATED,
        (false, _) => StatusCode::OK,
    };
    let mut json = Json::written(status, answer.body);
    if answer.replayed {
        json.0.headers_mut().insert(REPLAYED, HeaderValue::from_static("true"));
    }
    json
}

pub fn answer<T: Serialize>(answer: Answer<T>) -> Reply<T> {
    Ok(written(answer.try_map(|body| serde_json::to_vec(&body).map(Bytes::from))?))
}

pub fn server_sent_events<T>(first: T, rest: impl Stream<Item = T> + Send + 'static) -> Response
where
    T: Into<Bytes> + Send + 'static,
{
    let headers = [("content-type", "text/event-stream"), ("cache-control", "no-store"), ("x-accel-buffering", "no")];
    (headers, Body::from_stream(once(async { first }).chain(rest).map(Ok::<_, Infallible>))).into_response()
}
