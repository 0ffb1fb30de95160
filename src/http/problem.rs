//! The one place where errors become HTTP: RFC 9457 problem documents.

use std::sync::Arc;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::door::Quota;
use crate::store::{Error, Refusal};

/// Why a request failed, for the log alone.
#[derive(Clone)]
pub struct Cause(pub Arc<str>);

#[derive(Serialize)]
struct Problem<'a> {
    r#type: &'static str,
    title: &'static str,
    status: u16,
    code: &'a str,
    detail: &'a str,
    #[serde(flatten)]
    fields: &'a Map<String, Value>,
}

pub fn status_of(code: &str) -> StatusCode {
    match code {
        "invalid_request" | "idempotency_key_required" => StatusCode::BAD_REQUEST,
        "unauthorized" => StatusCode::UNAUTHORIZED,
        "forbidden" | "proof_required" | "proof_invalid" | "proof_expired" | "proof_used" => StatusCode::FORBIDDEN,
        "not_found" => StatusCode::NOT_FOUND,
        "method_not_allowed" => StatusCode::METHOD_NOT_ALLOWED,
        "events_pruned" | "events_lost" => StatusCode::GONE,
        "too_large" => StatusCode::PAYLOAD_TOO_LARGE,
        "idempotency_conflict" | "unknown_item" | "unknown_sale" | "unknown_location" | "invalid_file" => {
            StatusCode::UNPROCESSABLE_ENTITY
        }
        "rate_limited" => StatusCode::TOO_MANY_REQUESTS,
        "internal_error" => StatusCode::INTERNAL_SERVER_ERROR,
        "busy" => StatusCode::SERVICE_UNAVAILABLE,
        // The rest are the stock rules' own refusals.
        _ => StatusCode::CONFLICT,
    }
}

fn problem(refusal: &Refusal) -> Response {
    let Refusal { code, detail, fields, rendered } = refusal;
    crate::metrics::request::note_refusal(code);
    let status = status_of(code);
    let body = rendered.get_or_init(|| {
        let title = status.canonical_reason().unwrap_or_default();
        let problem = Problem { r#type: "about:blank", title, status: status.as_u16(), code, detail, fields };
        serde_json::to_vec(&problem).unwrap_or_default().into()
    });
    let mut response = super::reply::document(status, "application/problem+json", body.clone());
    if status == StatusCode::SERVICE_UNAVAILABLE {
        response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
    } else if status == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    } else if status == StatusCode::TOO_MANY_REQUESTS
        && let Ok(quota) = Quota::deserialize(fields)
    {
        response.headers_mut().insert(header::RETRY_AFTER, quota.reset_seconds.into());
        quota.write_to(response.headers_mut());
    }
    response
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let (code, detail, cause) = match self {
            Self::Refused(refusal) => return problem(&refusal),
            Self::Contended => return problem(&Refusal::new("busy", format!("{self}; try again"), Map::new())),
            Self::Unavailable(cause) => ("busy", "the database is busy or out of reach; try again", cause),
            Self::Internal(cause) => {
                ("internal_error", "the server's log has the cause, under this response's X-Request-Id", cause)
            }
        };
        let mut response = problem(&Refusal::new(code, detail, Map::new()));
        response.extensions_mut().insert(Cause(cause));
        response
    }
}
