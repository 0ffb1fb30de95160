//! Reads the parts of a request: body, path and idempotency key.

use std::time::Duration;

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use axum::extract::rejection::PathRejection;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::request::Parts;
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Body as _;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::budget::{self, Claim};
use super::guard::BuyerFields;
use super::values::{Name, Nothing, Object};
use super::{openapi, query};
use crate::store::Error;

const JSON_TIME_LIMIT: Duration = Duration::from_secs(30);

/// For a route that itself bounds how many bodies it reads at once.
pub async fn read_body(body: axum::body::Body, max_bytes: usize, limit: Duration) -> Result<Bytes, Error> {
    read_within(body, max_bytes, limit, None).await
}

async fn read_within(
    mut body: axum::body::Body,
    max_bytes: usize,
    limit: Duration,
    claim: Option<(Claim, usize)>,
) -> Result<Bytes, Error> {
    let read = async {
        let read = collect(&mut body, max_bytes, claim).await;
        if read.is_err() {
            // A client that is cut off while it sends often misses the answer, so it gets a moment to finish.
            let discard = async { while let Some(Ok(_)) = body.frame().await {} };
            let _ = tokio::time::timeout(Duration::from_millis(500), discard).await;
        }
        read
    };
    let too_slow = |_| Error::invalid(format!("the body did not arrive within {} seconds", limit.as_secs()));
    tokio::time::timeout(limit, read).await.map_err(too_slow)?
}

/// Claims only what has arrived while more is awaited, so a declared length takes nothing from others.
async fn collect(
    body: &mut axum::body::Body,
    max_bytes: usize,
    mut claim: Option<(Claim, usize)>,
) -> Result<Bytes, Error> {
    let too_large = || Error::refusal("too_large", format!("the body must be at most {max_bytes} bytes"));
    let declared = body.size_hint().lower();
    if declared > max_bytes as u64 {
        return Err(too_large());
    }
    if let Some((claim, head)) = &mut claim {
        claim.grow_to(*head)?;
    }
    let mut received = Vec::new();
    while let Some(frame) = body.frame().await {
        let Ok(data) = frame.map_err(|_| Error::invalid("the body was cut short"))?.into_data() else { continue };
        let length = received.len() + data.len();
        if length > max_bytes {
            return Err(too_large());
        } else if body.is_end_stream() && received.is_empty() {
            return Ok(data);
        } else if let Some((claim, head)) = claim.as_mut().filter(|_| !body.is_end_stream()) {
            claim.grow_to(*head + length)?;
        }
        // Copied, since a frame of one byte would keep the connection's whole buffer.
        received.extend_from_slice(&data);
    }
    Ok(received.into())
}

/// A JSON object, whatever the Content-Type says. No body counts as `{}`. Its route takes no query.
pub struct Body<T, const TIMES_AS_LARGE: usize = 1>(pub T);

/// The body of a call that takes thousands of entries. Such calls are an administrator's.
pub type BulkBody<T> = Body<T, 16>;

impl<T: DeserializeOwned, S: Sync, const TIMES_AS_LARGE: usize> FromRequest<S> for Body<T, TIMES_AS_LARGE> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self, Error> {
        let (parts, body) = request.into_parts();
        let of_buyer = parts.extensions.get::<BuyerFields>().copied();
        let budgets = if of_buyer.is_some() { &budget::OF_TOKENS } else { &budget::OF_KEYS };
        // The headers stay in memory while the body is awaited.
        let head = parts.headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum::<usize>()
            + parts.uri.path_and_query().map_or(0, |path| path.as_str().len());
        let claim = Some((budgets.uploads.claim(), head));
        let bytes = read_within(body, budgets.max_body_bytes * TIMES_AS_LARGE, JSON_TIME_LIMIT, claim).await?;
        // Passing over `?dry_run=true` or `?payment=…` would do what the caller did not mean.
        if parts.uri.query().is_some() {
            query::parse::<Nothing>(query::pairs(&parts))?;
        }
        let json = match bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&bytes).trim_ascii() {
            [] => b"{}",
            json => json,
        };
        let Object(body) = serde_json::from_slice::<Object<T>>(json).map_err(|error| describe::<T>(json, &error))?;
        of_buyer.map_or(Ok(()), |fields| fields.confine(json))?;
        Ok(Self(body))
    }
}

impl<T: JsonSchema, const TIMES_AS_LARGE: usize> OperationInput for Body<T, TIMES_AS_LARGE> {
    fn operation_input(_: &mut GenContext, operation: &mut Operation) {
        openapi::input::json_body::<T>(operation);
    }
}

/// Reads the body again to find the path to the fault, which good requests need not pay for.
fn describe<T: DeserializeOwned>(json: &[u8], error: &serde_json::Error) -> Error {
    if !error.is_data() {
        return Error::invalid(format!("the body is not valid JSON: {error}"));
    }
    let traced = serde_path_to_error::deserialize::<_, Object<T>>(&mut serde_json::Deserializer::from_slice(json));
    let path =
        traced.err().map(|error| error.path().to_string()).filter(|path| path != ".").unwrap_or("the body".into());
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
    let separator = if message.starts_with("must ") || message.starts_with("has ") { "" } else { ":" };
    Error::invalid(format!("{path:.300}{separator} {message:.600}"))
}

/// The one name in a route's path.
pub struct PathName(pub String);

impl<S: Send + Sync> FromRequestParts<S> for PathName {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Error> {
        let Path(name) = Path::from_request_parts(parts, state).await.map_err(not_utf8)?;
        checked("the name in the path", name).map(Self)
    }
}

impl OperationInput for PathName {
    fn operation_input(_: &mut GenContext, operation: &mut Operation) {
        openapi::input::refuses(operation, &["invalid_request", "not_found"]);
    }
}

/// The two names in a route's path.
pub struct PathNames(pub String, pub String);

impl<S: Send + Sync> FromRequestParts<S> for PathNames {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Error> {
        let Path((first, second)) = Path::from_request_parts(parts, state).await.map_err(not_utf8)?;
        Ok(Self(checked("a name in the path", first)?, checked("a name in the path", second)?))
    }
}

impl OperationInput for PathNames {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        PathName::operation_input(context, operation);
    }
}

fn not_utf8(_: PathRejection) -> Error {
    Error::invalid("the path is not valid UTF-8")
}

fn checked(what: &str, name: String) -> Result<String, Error> {
    Name::check(name).map(|name| name.0).map_err(|fault| Error::invalid(format!("{what} {fault}")))
}

/// The `Idempotency-Key` header, quoted or bare.
pub struct IdempotencyKey(pub Option<String>);

impl<S: Sync> FromRequestParts<S> for IdempotencyKey {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Error> {
        let Some(value) = parts.headers.get("idempotency-key") else { return Ok(Self(None)) };
        let text =
            str::from_utf8(value.as_bytes()).map_err(|_| Error::invalid("Idempotency-Key is not valid UTF-8"))?;
        let key = match text.strip_prefix('"').and_then(|text| text.strip_suffix('"')) {
            Some(quoted) => quoted.replace("\\\"", "\"").replace("\\\\", "\\"),
            None => text.to_owned(),
        };
        Ok(Self(Some(checked("Idempotency-Key", key)?)))
    }
}

impl OperationInput for IdempotencyKey {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        openapi::input::header::<Name>(context, operation, "Idempotency-Key", "Makes the call safe to send again.");
        openapi::input::refuses(operation, &["idempotency_conflict"]);
    }
}
