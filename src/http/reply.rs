//! Successful answers.

use axum::body::Body;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::Response;
use bytes::Bytes;
use serde::Serialize;

use crate::store::{Answer, Error};

pub type Reply = Result<Response, Error>;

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

/// 201 for what was created, else 200. A replay says so.
pub fn rendered(answer: Answer<Bytes>) -> Response {
    let status = if answer.created { StatusCode::CREATED } else { StatusCode::OK };
    let mut response = document(status, "application/json", answer.body);
    if answer.replayed {
        response.headers_mut().insert(REPLAYED, HeaderValue::from_static("true"));
    }
    response
}

pub fn answer<T: Serialize>(Answer { replayed, created, body }: Answer<T>) -> Reply {
    Ok(rendered(Answer { replayed, created, body: serde_json::to_vec(&body)?.into() }))
}
