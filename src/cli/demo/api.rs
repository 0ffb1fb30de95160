//! Earmark's HTTP API, used as any shop's backend would use it.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use reqwest::header::{AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use reqwest::{Client, Method, RequestBuilder, StatusCode, redirect};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::stage::Answer;
use crate::cli::output;

pub const SKU: &str = "SHOE-42";
pub const ITEM_NAME: &str = "Trail Runner, size 42";
pub const SALE: &str = "drop";
/// The refusals that are part of a sale. Any other ends the demo.
const REFUSALS: [&str; 3] = ["sold_out", "limit_reached", "expired"];
/// Those that a person can bring about from the console.
const STEERED_REFUSALS: [&str; 5] = ["sale_not_started", "sale_paused", "sale_ended", "wrong_state", "forbidden"];
const REQUEST_LIMIT: Duration = Duration::from_secs(30);
/// For the calls that go through the whole sale.
pub const SLOW_REQUEST_LIMIT: Duration = Duration::from_secs(600);
const LONGEST_PAUSE_SECONDS: u64 = 10;
const ADMIN_TRIES: u32 = 10;

pub struct Api {
    client: Client,
    base: String,
    reservations: Url,
    is_steered: bool,
    admin: HeaderValue,
    checkout: HeaderValue,
}

pub struct Reply {
    pub status: StatusCode,
    replayed: bool,
    /// Set where the server, or a proxy before it, asks for the request again.
    pause: Option<Duration>,
    pub body: Bytes,
}

#[derive(Default, Deserialize)]
struct Problem {
    code: String,
    detail: String,
}

impl Reply {
    async fn to(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send().await?;
        let (status, headers) = (response.status(), response.headers());
        let pause = matches!(status.as_u16(), 429 | 502..=504).then(|| {
            let seconds = headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            Duration::from_secs(seconds.unwrap_or(1).clamp(1, LONGEST_PAUSE_SECONDS))
        });
        Ok(Self { status, pause, replayed: headers.contains_key("idempotent-replayed"), body: response.bytes().await? })
    }

    fn problem(&self) -> Problem {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    fn error(&self) -> anyhow::Error {
        match self.problem() {
            Problem { code, .. } if code.is_empty() => anyhow!("the answer was {}, and not Earmark's", self.status),
            Problem { code, .. } if code == "unauthorized" => {
                anyhow!("the server does not know the demo's key: it must use the same DATABASE_URL as the demo")
            }
            Problem { code, detail } => anyhow!(output::cell(&format!("{detail} ({code})").into())),
        }
    }
}

impl Api {
    pub fn new(url: &Url, admin_key: &str, checkout_key: &str, is_steered: bool) -> Result<Self> {
        // This fails only where a provider is installed already.
        #[allow(deprecated, reason = "ring is the only provider built in")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut client = Client::builder().no_proxy().redirect(redirect::Policy::none()).timeout(REQUEST_LIMIT);
        if url.scheme() == "http" {
            // So that it works on a machine without CA certificates.
            client = client.tls_certs_only([]);
        }
        let base = url.as_str().trim_end_matches('/').to_owned();
        Ok(Self {
            client: client.build()?,
            reservations: format!("{base}/v1/reservations").parse()?,
            base,
            is_steered,
            admin: bearer(admin_key)?,
            checkout: bearer(checkout_key)?,
        })
    }

    /// Stocks the item, and puts all of it in the sale, which has these further settings.
    pub async fn open_sale(&self, units: u32, mut sale: Value) -> Result<()> {
        sale["limit_per_buyer"] = json!(1);
        sale["items"] = json!([{"sku": SKU, "quantity": units}]);
        let steps = [
            self.request(Method::PUT, &format!("items/{SKU}")).json(&json!({"name": ITEM_NAME})),
            self.request(Method::POST, &format!("items/{SKU}/adjustments"))
                .header("idempotency-key", "delivery")
                .json(&json!({"delta": units})),
            self.request(Method::PUT, &format!("sales/{SALE}")).json(&sale),
        ];
        for step in steps {
            self.as_admin(step).await.with_context(|| format!("cannot open a sale at {}", self.base))?;
        }
        Ok(())
    }

    pub async fn read(&self, path: &str) -> Result<Value> {
        self.as_admin(self.request(Method::GET, path)).await
    }

    pub async fn sale(&self) -> Result<Value> {
        self.read(&format!("sales/{SALE}")).await.context("cannot read the sale")
    }

    /// What each finding says.
    pub async fn audit(&self) -> Result<Vec<String>> {
        let request = self.request(Method::GET, "audit").timeout(SLOW_REQUEST_LIMIT);
        let audit = self.as_admin(request).await.context("cannot run the audit")?;
        let findings = audit["findings"].as_array().context("the audit has no list of findings")?;
        Ok(findings.iter().map(|finding| output::cell(&finding["detail"])).collect())
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}/v1/{path}", self.base))
    }

    /// Its address is parsed once, since the whole crowd sends this.
    pub fn new_reservation(&self) -> RequestBuilder {
        self.client.post(self.reservations.clone())
    }

    pub async fn as_admin(&self, request: RequestBuilder) -> Result<Value> {
        let request = request.header(AUTHORIZATION, &self.admin).header(CACHE_CONTROL, "no-cache");
        let mut tries = 1;
        loop {
            let copy = request.try_clone().context("a request cannot be built")?;
            let reply = Reply::to(copy).await.map_err(reqwest::Error::without_url)?;
            match reply.pause {
                Some(pause) if tries < ADMIN_TRIES => tokio::time::sleep(pause).await,
                _ if reply.status.is_success() => {
                    return serde_json::from_slice(&reply.body).context("the answer was not Earmark's");
                }
                _ => return Err(reply.error()),
            }
            tries += 1;
        }
    }

    /// One try with the checkout key, whatever comes of it.
    pub async fn as_checkout(&self, request: RequestBuilder) -> reqwest::Result<Reply> {
        let json = HeaderValue::from_static("application/json");
        Reply::to(request.header(AUTHORIZATION, &self.checkout).header(CONTENT_TYPE, json)).await
    }

    /// `read` takes what is wanted from a success.
    pub async fn as_buyer<T>(&self, request: RequestBuilder, read: fn(&Reply) -> Result<T>) -> Result<Answer<T>> {
        let reply = match self.as_checkout(request).await {
            Ok(reply) => reply,
            Err(error) => {
                tracing::debug!(?error, "a request got no answer");
                return Ok(Answer::Later("no answer", Duration::from_secs(1)));
            }
        };
        if let Some(pause) = reply.pause {
            let outcome = if reply.status == StatusCode::TOO_MANY_REQUESTS { "rate_limited" } else { "busy" };
            return Ok(Answer::Later(outcome, pause));
        } else if reply.status.is_success() {
            return read(&reply).map(if reply.replayed { Answer::Replayed } else { Answer::Done });
        }
        let code = reply.problem().code;
        let steered = STEERED_REFUSALS.into_iter().filter(|_| self.is_steered);
        match REFUSALS.into_iter().chain(steered).find(|refusal| *refusal == code) {
            Some(refusal) => Ok(Answer::Refused(refusal)),
            None => bail!("a buyer's request failed: {}", reply.error()),
        }
    }
}

fn bearer(key: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::try_from(format!("Bearer {key}"))?;
    value.set_sensitive(true);
    Ok(value)
}
