//! The one place where errors become HTTP: RFC 9457 problem documents.

pub mod codes;
mod fields;

use std::sync::Arc;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::guard::Quota;
use crate::store::{Error, Refusal};

/// Why a request failed, for the log alone.
#[derive(Clone)]
pub struct Cause(pub Arc<str>);

/// An error, as RFC 9457 has it. Some codes bring further fields.
#[derive(Serialize, JsonSchema)]
#[schemars(example = json!({
    "type": "about:blank", "title": "Conflict", "status": 409, "code": "sold_out",
    "detail": "not enough of \"SHOE-42\": 2 requested, 1 available",
    "lines": [{"sku": "SHOE-42", "requested": 2, "available": 1, "held": 99}]
}))]
pub struct Problem<'a> {
    r#type: &'static str,
    title: &'static str,
    status: u16,
    #[schemars(with = "codes::ProblemCode")]
    code: &'a str,
    /// The cause, for people.
    detail: &'a str,
    #[serde(flatten)]
    #[schemars(with = "fields::Fields")]
    fields: &'a Map<String, Value>,
}

fn problem(refusal: &Refusal) -> Response {
    let Refusal { code, detail, fields, rendered } = refusal;
    crate::metrics::request::note_refusal(code);
    let (status, _) = codes::look_up(code);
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

/// A route lists its codes itself.
impl aide::OperationOutput for Error {
    type Inner = ();
}
