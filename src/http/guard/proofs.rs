//! ALTCHA proof of work, protocol v2. Earmark picks a counter and derives its key once; the browser
//! tries counters until it finds that key. Checking takes two HMACs.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use altcha::{Challenge, CreateChallengeOptions, Payload, VerifySolutionOptions};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chrono::DateTime;
use serde_json::Value;

use super::Guard;
use crate::batch::{Batcher, Kind};
use crate::http::cache::Cache;
use crate::store::batches::Reserve;
use crate::store::buyers::{Solved, Spend, Spends, proof_expired};
use crate::store::keys::KEY_CACHE_LIFE;
use crate::store::{Actor, Error, Store};

const ALGORITHM: &str = "PBKDF2/SHA-256";
/// Iterations in one try. More would cost Earmark more for each challenge; with fewer, a browser's
/// time would go to calling WebCrypto, which a script does not pay.
const COST: u32 = 200;
const MAX_PROOF_BYTES: usize = 4096;

pub struct Proofs {
    store: Store,
    work_by_sale: Cache<(String, String), Option<u32>>,
    sales_changed: AtomicU64,
    spends: Arc<Batcher<Spends>>,
}

impl Proofs {
    pub fn new(store: Store) -> Self {
        let (work_by_sale, spends) = (Cache::new(KEY_CACHE_LIFE, 4096), Batcher::new(store.clone(), Kind::Proof));
        Self { store, work_by_sale, sales_changed: AtomicU64::new(0), spends }
    }

    pub fn forget_settings(&self) {
        self.sales_changed.fetch_add(1, Ordering::Release);
    }

    /// A missing sale is an error, and so is not cached: it may come into being with a proof of work.
    async fn work(&self, shop: &str, sale: &str) -> Result<Option<u32>, Error> {
        let fetch = async || match self.store.proof_of_work(shop, sale).await? {
            Some(work) => Ok(work.map(i32::unsigned_abs)),
            None => Err(no_sale("unknown_sale", sale)),
        };
        self.work_by_sale.get((shop.into(), sale.into()), self.sales_changed.load(Ordering::Acquire), fetch).await
    }
}

fn no_sale(code: &str, sale: &str) -> Error {
    Error::refusal(code, format!("there is no sale {}", Value::from(sale)))
}

/// The buyer and sale are in the keys, so a challenge is bound to them without naming them.
struct Binding {
    challenge_key: String,
    solution_key: String,
}

impl Binding {
    async fn to(guard: &Guard, shop: &str, sale: &str, buyer: &str) -> Result<Self, Error> {
        let secret = guard.keyring.built_in(shop).await?;
        let key = |purpose: &str| [&secret.text, purpose, sale, buyer].join("\0");
        Ok(Self { challenge_key: key("challenge"), solution_key: key("solution") })
    }

    fn verify(self, proof: &str, least_work: Option<u32>) -> Result<Solved, Error> {
        let invalid = |fault: &str| Error::refusal("proof_invalid", format!("the proof {fault}"));
        if proof.len() > MAX_PROOF_BYTES {
            return Err(invalid(&format!("must be at most {MAX_PROOF_BYTES} bytes")));
        }
        let json = STANDARD.decode(proof).ok();
        let Payload { challenge, solution } = json
            .and_then(|json| serde_json::from_slice(&json).ok())
            .ok_or_else(|| invalid("must be an ALTCHA payload: base64 of the JSON {challenge, solution}"))?;

        let mut options = VerifySolutionOptions::new(&challenge, &solution, self.challenge_key);
        options.hmac_key_signature_secret = Some(self.solution_key);
        let verdict = altcha::verify_solution(options).map_err(|_| invalid("has a malformed challenge"))?;
        let parameters = challenge.parameters;
        let work = parameters.data.as_ref().and_then(|data| data.get("work")?.as_u64());
        if verdict.expired {
            Err(proof_expired())
        } else if verdict.invalid_signature == Some(true) {
            Err(invalid("is not for a challenge that was given to this buyer in this sale"))
        } else if !verdict.verified {
            Err(invalid("does not solve its challenge"))
        } else if work < least_work.map(u64::from) {
            Err(Error::refusal("proof_expired", "the sale now asks for more work: fetch and solve a new challenge"))
        } else {
            let expires_at = parameters.expires_at.and_then(DateTime::from_timestamp_secs).ok_or_else(proof_expired)?;
            Ok(Solved { nonce: parameters.nonce, expires_at })
        }
    }
}

pub async fn challenge(guard: &Guard, shop: &str, sale: &str, buyer: &str) -> Result<Challenge, Error> {
    let work = match guard.proofs.work(shop, sale).await {
        Err(Error::Refused(refusal)) if refusal.code == "unknown_sale" => return Err(no_sale("not_found", sale)),
        work => work?.ok_or_else(|| Error::refusal("proof_not_required", "the sale asks for no proof of work"))?,
    };
    let binding = Binding::to(guard, shop, sale, buyer).await?;
    let expires_at = guard.keyring.now().await?.timestamp() + guard.settings.challenge_seconds;
    altcha::create_challenge(CreateChallengeOptions {
        algorithm: ALGORITHM.into(),
        cost: COST,
        counter: Some(rand::random_range(0..work)),
        data: Some(BTreeMap::from([("work".into(), work.into())])),
        expires_at: Some(expires_at),
        hmac_signature_secret: Some(binding.challenge_key),
        hmac_key_signature_secret: Some(binding.solution_key),
        ..Default::default()
    })
    .map_err(Error::internal)
}

/// Passes a request that needs no proof and has none, one whose proof is good and now spent on its
/// id, and a replay. Only the database knows a replay, so a bad proof joins the batch too.
pub async fn spend(
    guard: &Guard,
    actor: &Arc<Actor>,
    sale: &str,
    request: &Reserve,
    proof: Option<String>,
) -> Result<(), Error> {
    let work = guard.proofs.work(&actor.shop, sale).await?;
    let proof = match proof {
        Some(proof) => Binding::to(guard, &actor.shop, sale, &request.buyer).await?.verify(&proof, work),
        None if work.is_none() => return Ok(()),
        None => Err(Error::refusal(
            "proof_required",
            "the sale asks for proof of work: solve its challenge, and send proof",
        )),
    };
    guard.proofs.spends.submit(Spends(actor.clone()), Spend { id: request.id.clone(), proof }).await.map(drop)
}
