//! Posts CloudEvents, signed as Standard Webhooks specifies.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chrono::{DateTime, Utc};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Response, redirect};
use sha2::Sha256;
use tokio::sync::OnceCell;
use url::Url;

use super::sink::{Failure, Fault, Message, Outcome, Sink};
use crate::store::Error;
use crate::store::delivery::Endpoint;
use crate::{public_address, trace};

/// An answer's body is read only so that its connection can serve again, and only this far.
const MAX_ANSWER: (usize, Duration) = (64 * 1024, Duration::from_millis(100));
const MAX_RETRY_AFTER_SECONDS: i64 = 3600;

pub struct Client {
    allow_private: bool,
    /// Made at the first delivery, since it reads the system's certificates.
    http: OnceCell<reqwest::Client>,
}

impl Client {
    pub fn new(allow_private: bool) -> Self {
        Self { allow_private, http: OnceCell::new() }
    }

    pub async fn receiver(&self, url: &str, endpoint: &Endpoint) -> Result<Receiver<'_>, Error> {
        let allow_private = self.allow_private;
        let build = async || tokio::task::spawn_blocking(move || http_client(allow_private)).await?;
        let key = |secret: &String| Hmac::new_from_slice(&STANDARD.decode(secret.strip_prefix("whsec_")?).ok()?).ok();
        let keys = endpoint.secrets.iter().map(key).collect::<Option<_>>();
        Ok(Receiver {
            http: self.http.get_or_try_init(build).await.map_err(Error::internal)?,
            url: public_address::check_url(url, allow_private),
            keys: keys.ok_or_else(|| Error::internal("a webhook's secret is malformed"))?,
            takes_batches: endpoint.batch_size.is_some(),
        })
    }
}

fn http_client(allow_private: bool) -> anyhow::Result<reqwest::Client> {
    let mut roots = rustls::RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() };
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    #[allow(deprecated, reason = "ring is the only provider built in")]
    let tls = rustls::ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    // A proxy or a redirect would lead to an address that was never judged.
    let builder = reqwest::Client::builder()
        .no_proxy()
        .redirect(redirect::Policy::none())
        .tls_backend_preconfigured(tls)
        .user_agent(concat!("Earmark/", env!("CARGO_PKG_VERSION")))
        // Sooner than common servers close an idle connection, which would fail the request that meets it.
        .pool_idle_timeout(Duration::from_secs(4));
    Ok(if allow_private { builder } else { builder.dns_resolver(Arc::new(public_address::PublicOnly)) }.build()?)
}

pub struct Receiver<'a> {
    http: &'a reqwest::Client,
    /// A URL that is refused fails each attempt, where its owner will see why.
    url: Result<Url, String>,
    /// Two during a rotation.
    keys: Vec<Hmac<Sha256>>,
    takes_batches: bool,
}

impl Receiver<'_> {
    fn signatures(&self, id: &str, timestamp: i64, body: &str) -> String {
        let sign = |key: &Hmac<Sha256>| {
            let mac = key.clone().chain_update(format!("{id}.{timestamp}.")).chain_update(body);
            format!("v1,{}", STANDARD.encode(mac.finalize().into_bytes()))
        };
        self.keys.iter().map(sign).collect::<Vec<_>>().join(" ")
    }
}

impl Sink for Receiver<'_> {
    async fn send(&self, message: &Message<'_>) -> Outcome {
        let url = match &self.url {
            Ok(url) => url.clone(),
            Err(error) => return Outcome::failed(error),
        };
        let (media_type, body) = if self.takes_batches {
            let bodies: Vec<&str> = message.events.iter().map(|event| event.body.as_str()).collect();
            ("application/cloudevents-batch+json", format!("[{}]", bodies.join(",")))
        } else {
            ("application/cloudevents+json", message.events[0].body.clone())
        };
        let timestamp = Utc::now().timestamp();
        let request = self
            .http
            .post(url)
            .header(CONTENT_TYPE, media_type)
            .header(trace::HEADER, message.trace_parent().as_str())
            .header("webhook-id", &message.id)
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", self.signatures(&message.id, timestamp, &body));
        let response = match request.body(body).send().await {
            Ok(response) => response,
            Err(error) => return Outcome::failed(describe(error)),
        };

        let status = response.status();
        let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| pause(value.to_str().ok()?, Utc::now()));
        let failure =
            fault(status.as_u16(), retry_after).map(|fault| Failure { fault, error: format!("answered {status}") });
        let _ = tokio::time::timeout(MAX_ANSWER.1, discard(response)).await;
        Outcome { status: Some(status.as_u16()), failure }
    }
}

fn fault(status: u16, retry_after: Option<Duration>) -> Option<Fault> {
    Some(match (status, retry_after) {
        (200..300, _) => return None,
        (410, _) => Fault::Gone,
        (_, Some(pause)) => Fault::Busy(pause),
        (429 | 502..=504, None) => Fault::Busy(Duration::from_secs(1)),
        (400 | 409 | 413 | 422, None) => Fault::Rejected,
        _ => Fault::Failed,
    })
}

/// `Retry-After` holds seconds or a date.
fn pause(retry_after: &str, now: DateTime<Utc>) -> Option<Duration> {
    let until_date = || Some((DateTime::parse_from_rfc2822(retry_after).ok()?.to_utc() - now).num_seconds() + 1);
    let seconds = retry_after.parse().ok().or_else(until_date)?;
    Some(Duration::from_secs(seconds.clamp(1, MAX_RETRY_AFTER_SECONDS) as u64))
}

async fn discard(mut response: Response) {
    let mut bytes = 0;
    while bytes < MAX_ANSWER.0
        && let Ok(Some(chunk)) = response.chunk().await
    {
        bytes += chunk.len();
    }
}

/// The innermost cause, since the outer ones quote the URL.
fn describe(error: reqwest::Error) -> String {
    let what = if error.is_connect() { "cannot connect" } else { "the request failed" };
    format!("{what}: {}", anyhow::Error::from(error.without_url()).root_cause())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date_and_at_most_an_hour() {
        let now = "2027-03-01T10:00:00.5Z".parse().unwrap();
        let cases = [
            ("7", Some(7)),
            ("0", Some(1)),
            ("999999", Some(3600)),
            ("Mon, 01 Mar 2027 10:02:00 GMT", Some(120)),
            ("Mon, 01 Mar 2027 09:00:00 GMT", Some(1)),
            ("soon", None),
        ];
        for (header, seconds) in cases {
            assert_eq!(pause(header, now), seconds.map(Duration::from_secs), "{header}");
        }
    }
}
