use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

use super::{Reservation, UnmatchedPayment};
use crate::store::reservation;
use crate::store::time::Time;

/// All that is stored about a buyer.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({
    "buyer": "u-7", "identities": ["card:9f2c"], "codes": [], "blocked": null, "reservation_count": 1,
    "reservations": [reservation::example("held")], "removed_reservations": [], "unmatched_payments": []
}))]
pub struct Buyer {
    buyer: String,
    identities: Vec<String>,
    /// The access codes that they have used, without spaces and hyphens.
    codes: Vec<String>,
    blocked: Option<BlockedBuyer>,
    reservation_count: i64,
    /// The first 10,000, by id. `GET /v1/reservations?buyer=` has all.
    reservations: Vec<Reservation>,
    /// Those that retention has removed, and whose events are still kept.
    removed_reservations: Vec<RemovedReservation>,
    unmatched_payments: Vec<UnmatchedPayment>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct RemovedReservation {
    id: String,
    created_at: Time,
    metadata: Option<Box<RawValue>>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({"alias": "erased-5b1f0c9a72de", "reservations": ["order-1"]}))]
pub struct ErasedBuyer {
    /// The name that their orders have now. Null where nothing was stored, as after an earlier erasure.
    alias: Option<String>,
    reservations: Vec<String>,
}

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
