//! Reads the parts of a request: body, path, query and idempotency key.

use std::str::FromStr;
use std::time::Duration;

use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::request::Parts;
use bytes::Bytes;
use chrono::{DateTime, Utc};
use http_body_util::BodyExt;
use hyper::body::Body as _;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::ToSchema;

use super::budget::{self, Claim};
use super::door::BuyerFields;
use super::values::{Moment, Name, Object};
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
pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Body<T> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self, Error> {
        let (parts, body) = request.into_parts();
        let of_buyer = parts.extensions.get::<BuyerFields>().copied();
        let budgets = if of_buyer.is_some() { &budget::OF_TOKENS } else { &budget::OF_KEYS };
        // The headers stay in memory while the body is awaited.
        let head = parts.headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum::<usize>()
            + parts.uri.path_and_query().map_or(0, |path| path.as_str().len());
        let claim = Some((budgets.uploads.claim(), head));
        let bytes = read_within(body, budgets.max_body_bytes, JSON_TIME_LIMIT, claim).await?;
        // Passing over `?dry_run=true` or `?payment=…` would do what the caller did not mean.
        if let Some(query) = parts.uri.query() {
            Query::parse(query).finish()?;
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

// The body of a call that takes no fields. A doc comment would be published as its description.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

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
        let Path(name) =
            Path::from_request_parts(parts, state).await.map_err(|_| Error::invalid("the path is not valid UTF-8"))?;
        checked("the name in the path", name).map(Self)
    }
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

/// The query string. A handler takes the parameters that it knows, and `finish` refuses the rest, and empty ones.
pub struct Query {
    /// A name without `=` has no value.
    pairs: Vec<(String, Option<String>)>,
    /// A parameter that was taken, and had no value or an empty one.
    empty: Option<String>,
}

impl<S: Sync> FromRequestParts<S> for Query {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Error> {
        Ok(Self::parse(parts.uri.query().unwrap_or_default()))
    }
}

impl Query {
    fn parse(query: &str) -> Self {
        let pairs = query.split('&').flat_map(|pair| {
            let decoded = url::form_urlencoded::parse(pair.as_bytes()).into_owned();
            decoded.map(|(name, value)| (name, pair.contains('=').then_some(value)))
        });
        Self { pairs: pairs.collect(), empty: None }
    }

    /// Every value of a parameter.
    pub fn all(&mut self, name: &str) -> Vec<String> {
        let given = self.pairs.extract_if(.., |(key, _)| key == name).map(|(_, value)| value.unwrap_or_default());
        let (empty, values): (Vec<_>, Vec<_>) = given.partition(String::is_empty);
        // A loop over pages begins with an empty cursor.
        if !empty.is_empty() && name != "after" {
            self.empty = Some(name.to_owned());
        }
        values
    }

    pub fn text(&mut self, name: &str) -> Result<Option<String>, Error> {
        let mut values = self.all(name);
        if values.len() > 1 {
            return Err(Error::invalid(format!("{name} is given more than once")));
        }
        Ok(values.pop())
    }

    pub fn name(&mut self, name: &str) -> Result<Option<String>, Error> {
        self.text(name)?.map(|value| checked(name, value)).transpose()
    }

    pub fn names(&mut self, name: &str) -> Result<Vec<String>, Error> {
        self.all(name).into_iter().map(|value| checked(name, value)).collect()
    }

    pub fn number(&mut self, name: &str, least: i64, most: i64) -> Result<Option<i64>, Error> {
        let number = |text: String| text.parse().ok().filter(|number| (least..=most).contains(number));
        let fault = || Error::invalid(format!("{name} must be a whole number from {least} to {most}"));
        self.text(name)?.map(|text| number(text).ok_or_else(fault)).transpose()
    }

    pub fn flag(&mut self, name: &str) -> Result<Option<bool>, Error> {
        // A bare `?dry_run` is true.
        for (_, value) in self.pairs.iter_mut().filter(|(key, _)| key == name) {
            value.get_or_insert_with(|| "true".into());
        }
        match self.text(name)?.map(|text| text.to_ascii_lowercase()).as_deref() {
            None => Ok(None),
            Some("true" | "1") => Ok(Some(true)),
            Some("false" | "0") => Ok(Some(false)),
            Some(_) => Err(Error::invalid(format!("{name} must be true or false"))),
        }
    }

    pub fn time(&mut self, name: &str) -> Result<Option<DateTime<Utc>>, Error> {
        // An offset's `+` that was not percent-encoded arrives as a space.
        let read = |text: String| Moment::try_from(text.clone()).or_else(|_| Moment::try_from(text.replace(' ', "+")));
        let time = self.text(name)?.map(read).transpose().map_err(|fault| Error::invalid(format!("{name} {fault}")))?;
        Ok(time.map(|moment| moment.0))
    }

    pub fn parsed<T: FromStr<Err = String>>(&mut self, name: &str) -> Result<Option<T>, Error> {
        self.text(name)?
            .map(|text| text.parse())
            .transpose()
            .map_err(|fault| Error::invalid(format!("{name}: {fault}")))
    }

    pub fn finish(self) -> Result<(), Error> {
        match (self.empty, self.pairs.first()) {
            (Some(name), _) => {
                Err(Error::invalid(format!("the query parameter `{name}` has no value: give one, or leave it out")))
            }
            (_, Some((name, _))) => Err(Error::invalid(format!("unknown query parameter `{name:.255}`"))),
            _ => Ok(()),
        }
    }
}
