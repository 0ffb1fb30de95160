//! Browsers that call Earmark directly: tokens, origins, proof of work and rate limits.

mod cors;
mod identities;
mod limits;
mod own_reservations;
mod proofs;
mod secrets;
mod tokens;
mod waiting;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::support::{Api, World};

const RESERVE: &str = "/v1/reservations";

/// A shop's backend, which signs with no help from Earmark or from its JWT library.
struct Signer {
    kid: String,
    secret: String,
}

impl Signer {
    async fn of(admin: &Api) -> Self {
        Self::from(&admin.post("/v1/signing-secrets", json!({})).await.expect(201))
    }

    fn from(created: &Value) -> Self {
        Self { kid: text(&created["id"]), secret: text(&created["secret"]) }
    }

    fn sign_with(&self, header: &Value, claims: &Value) -> String {
        let message = format!("{}.{}", segment(header), segment(claims));
        let mac = Hmac::<Sha256>::new_from_slice(self.secret.as_bytes()).unwrap().chain_update(&message);
        format!("{message}.{}", URL_SAFE_NO_PAD.encode(mac.finalize().into_bytes()))
    }

    fn sign(&self, claims: &Value) -> String {
        self.sign_with(&json!({"alg": "HS256", "typ": "JWT", "kid": self.kid}), claims)
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}

fn segment(json: &Value) -> String {
    URL_SAFE_NO_PAD.encode(json.to_string())
}

fn in_seconds(seconds: i64) -> i64 {
    chrono::Utc::now().timestamp() + seconds
}

fn claims(buyer: &str, sale: &str) -> Value {
    json!({"sub": buyer, "sale": sale, "exp": in_seconds(3600)})
}

fn with(mut object: Value, field: &str, value: Value) -> Value {
    object[field] = value;
    object
}

async fn token(backend: &Api, buyer: &str, sale: &str) -> String {
    text(&backend.post("/v1/buyer-tokens", json!({"buyer": buyer, "sale": sale})).await.expect(201)["token"])
}

async fn browser(backend: &Api, buyer: &str, sale: &str) -> Api {
    backend.with_key(&token(backend, buyer, sale).await)
}

/// One unit of A, as a browser asks for it.
fn cart(id: &str) -> Value {
    json!({"id": id, "lines": [{"sku": "A"}]})
}

async fn key(world: &World, role: &str, shop: &str) -> Api {
    world.sql.call(&format!("create_shop('{shop}')")).await;
    world.api.with_key(&text(&world.sql.call(&format!("create_key('{role}', shop => '{shop}')")).await["data"]["key"]))
}

/// The admin of the shop `other`, which has a sale `drop` of A too.
async fn other_shop(world: &World) -> Api {
    let other = key(world, "admin", "other").await;
    other.put("/v1/items/A", json!({})).await.expect(201);
    other.post_once("/v1/items/A/adjustments", json!({"delta": 5})).await.expect(200);
    other.put("/v1/sales/drop", json!({"items": [{"sku": "A", "quantity": 5}]})).await.expect(201);
    other
}
