//! Buyer tokens: JWTs that speak for one buyer in one sale.

use std::sync::{Arc, LazyLock};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use chrono::{DateTime, Utc};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, EncodingKey, Header, Validation};
use serde::Deserialize;
use serde_json::{Map, json};

use super::keyring::{Keys, Secret};
use crate::http::values::{Identities, Name};
use crate::store::{Actor, Error, Refusal};

pub const MAX_LIFE_SECONDS: i64 = 86_400;
/// A token with every name at its longest has a little over 16 KiB.
const MAX_TOKEN_BYTES: usize = 20 * 1024;
/// How far the signer's clock may run ahead of the database's.
const SKEW_SECONDS: f64 = 60.0;

/// The signature alone: times are checked here, against the database's clock.
static SIGNATURE_ONLY: LazyLock<Validation> = LazyLock::new(|| {
    let mut validation = Validation::new(Algorithm::HS256);
    validation.required_spec_claims.clear();
    (validation.validate_exp, validation.validate_aud) = (false, false);
    validation
});

pub struct Buyer {
    pub actor: Arc<Actor>,
    pub name: String,
    pub sale: String,
    pub identities: Vec<String>,
}

#[derive(Deserialize)]
struct Head {
    alg: String,
    kid: Option<String>,
}

#[derive(Deserialize)]
struct Payload {
    sub: Name,
    sale: Name,
    exp: f64,
    nbf: Option<f64>,
    identities: Option<Identities>,
}

/// A credential in the shape of a JWT. Nothing in it is believed yet.
pub struct Token<'a> {
    text: &'a [u8],
    head: Head,
}

/// What a token with a good signature says.
pub struct Claims {
    pub buyer: Buyer,
    expires: f64,
    not_before: Option<f64>,
}

fn unauthorized(fault: impl std::fmt::Display) -> Error {
    Error::refusal("unauthorized", format!("the buyer token {fault}"))
}

impl<'a> Token<'a> {
    /// A quick first look. A JSON object in base64 begins so, and a generated API key does not.
    pub fn could_be(credential: &[u8]) -> bool {
        matches!(credential, [b'e', b'y' | b'w', ..])
    }

    /// `None` for what can only be an API key.
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let mut segments = text.split(|byte| *byte == b'.');
        let head = segments.next().filter(|_| Self::could_be(text) && segments.count() == 2)?;
        Some(Self { text, head: serde_json::from_slice(&URL_SAFE_NO_PAD.decode(head).ok()?).ok()? })
    }

    pub fn kid(&self) -> &str {
        self.head.kid.as_deref().unwrap_or_default()
    }

    pub fn verify(&self, keys: &Keys) -> Result<Claims, Error> {
        if self.text.len() > MAX_TOKEN_BYTES {
            return Err(unauthorized(format_args!("must be at most {MAX_TOKEN_BYTES} bytes")));
        } else if self.head.alg != "HS256" {
            return Err(unauthorized("must be signed with HS256"));
        }
        let secret = keys.get(self.kid());
        let secret =
            secret.ok_or_else(|| unauthorized("needs a header kid: the id of a signing secret that is not revoked"))?;
        let decoded = jsonwebtoken::decode::<Payload>(self.text, &secret.key, &SIGNATURE_ONLY);
        let payload = decoded.map(|token| token.claims).map_err(|error| match error.kind() {
            ErrorKind::InvalidSignature => unauthorized("has a wrong signature"),
            ErrorKind::Json(fault) => unauthorized(format_args!("has a bad claim: {:.300}", fault.to_string())),
            _ => unauthorized("is malformed"),
        })?;

        let identities = payload.identities.map(|identities| identities.0).unwrap_or_default();
        let buyer = Buyer { actor: secret.actor.clone(), name: payload.sub.0, sale: payload.sale.0, identities };
        Ok(Claims { buyer, expires: payload.exp, not_before: payload.nbf })
    }
}

impl Claims {
    pub fn check_times(&self, now: DateTime<Utc>) -> Result<(), Error> {
        let now = now.timestamp_millis() as f64 / 1000.0;
        if self.expires <= now {
            let fields = Map::from_iter([("expired".to_owned(), true.into())]);
            Err(Refusal::new("unauthorized", "the buyer token has expired", fields).into())
        } else if self.expires > now + MAX_LIFE_SECONDS as f64 + SKEW_SECONDS {
            Err(unauthorized(format_args!("must have an exp, in Unix seconds, at most {MAX_LIFE_SECONDS} s ahead")))
        } else if self.not_before.is_some_and(|not_before| not_before > now + SKEW_SECONDS) {
            Err(unauthorized("is not valid yet"))
        } else {
            Ok(())
        }
    }
}

pub fn sign(secret: &Secret, buyer: &Buyer, expires_at: DateTime<Utc>) -> Result<String, Error> {
    let mut header = Header::new(Algorithm::HS256);
    header.kid = Some(secret.id.clone());
    let mut claims = json!({"sub": buyer.name, "sale": buyer.sale, "exp": expires_at.timestamp()});
    if !buyer.identities.is_empty() {
        claims["identities"] = json!(buyer.identities);
    }
    let key = EncodingKey::from_secret(secret.text.as_bytes()).map_err(Error::internal)?;
    jsonwebtoken::encode(&header, &claims, &key).map_err(Error::internal)
}
