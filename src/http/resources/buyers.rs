use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::store::time::Time;

/// A buyer whose new reservations are refused.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({
    "buyer": "u-7", "reason": "resells", "blocked_at": "2027-03-01T02:04:00Z", "blocked_by": "key:support/4"
}))]
pub struct BlockedBuyer {
    buyer: String,
    reason: Option<String>,
    blocked_at: Time,
    blocked_by: String,
    /// After a `PUT`: whether the block is new.
    #[serde(skip_serializing_if = "Option::is_none")]
    created: Option<bool>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({"buyer": "u-7"}))]
pub struct UnblockedBuyer {
    buyer: String,
}

/// A secret that signs buyer tokens.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({
    "id": "kid_3f9c1e07a2b84d56c0e1f2a3", "name": "backend", "built_in": false,
    "created_at": "2027-02-20T09:00:00Z", "revoked_at": null
}))]
pub struct SigningSecret {
    /// The `kid` of its tokens.
    id: String,
    name: String,
    /// Only in the answer that creates it. The HS256 key is this text as it stands. Not once it is revoked.
    #[serde(skip_serializing_if = "Option::is_none")]
    secret: Option<String>,
    /// Earmark made it, to sign the tokens and challenges that it issues.
    built_in: bool,
    created_at: Time,
    revoked_at: Option<Time>,
}

/// An ALTCHA challenge, protocol v2. It goes back unchanged inside the proof.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({
    "parameters": {
        "algorithm": "PBKDF2/SHA-256", "cost": 200, "data": {"work": 5000}, "expiresAt": 1803866700, "keyLength": 32,
        "keyPrefix": "5d1c…", "keySignature": "9b07…", "nonce": "c41e…", "salt": "07aa…"
    },
    "signature": "e3f2…"
}))]
pub struct Challenge {
    parameters: ChallengeParameters,
    signature: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ChallengeParameters {
    algorithm: String,
    /// Iterations in one try.
    cost: i32,
    data: ChallengeData,
    /// In Unix seconds.
    expires_at: i64,
    key_length: i32,
    /// The hex digits with which the solution's key begins.
    key_prefix: String,
    key_signature: String,
    nonce: String,
    salt: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct ChallengeData {
    /// The most tries that the solution takes.
    work: i32,
}
