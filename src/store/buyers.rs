//! What buyer tokens need from the database: signing secrets, spent proofs, and buyers' own releases.

use std::sync::Arc;

use bytes::Bytes;
use chrono::{DateTime, Utc};
use serde::Deserialize;
use tokio_postgres::types::{Json, Type};

use super::batches::{Batch, Decided, Trip, call, column};
use super::{Actor, Answer, Error, Store};
use crate::db::pool::{DbError, Param, Share};

#[derive(Deserialize)]
pub struct SigningSecret {
    pub shop: String,
    pub id: String,
    pub secret: String,
    pub built_in: bool,
}

pub struct SigningSecrets {
    pub now: DateTime<Utc>,
    pub digest: String,
    /// Those of every shop that are not revoked, unless the caller has them already.
    pub changed: Option<Vec<SigningSecret>>,
}

impl Store {
    pub async fn signing_secrets(&self, known_digest: Option<&str>) -> Result<SigningSecrets, Error> {
        let sql = "
            select clock_timestamp(), d.digest, case when d.digest is distinct from $1 then (
                select coalesce(jsonb_agg(to_jsonb(s)), '[]') from earmark_core.signing_secrets s where revoked_at is null) end
            from (select coalesce(sum(hashtextextended(id, 0)), 0)::text as digest
                  from earmark_core.signing_secrets where revoked_at is null) d";
        let rows = self.query(Share::Any, sql, &[(&known_digest, Type::TEXT)]).await?;
        let changed: Option<Json<_>> = rows[0].try_get(2)?;
        Ok(SigningSecrets {
            now: rows[0].try_get(0)?,
            digest: rows[0].try_get(1)?,
            changed: changed.map(|json| json.0),
        })
    }

    pub async fn add_built_in_secret(&self, shop: &str) -> Result<(), Error> {
        self.query(Share::Writes, "select earmark_core.add_built_in_secret($1)", &[(&shop, Type::TEXT)]).await.map(drop)
    }

    /// A sale's `proof_of_work`. The outer `None`: there is no such sale.
    pub async fn proof_of_work(&self, shop: &str, sale: &str) -> Result<Option<Option<i32>>, Error> {
        let sql = "select proof_of_work from earmark_core.sales where shop = $1 and sale = $2";
        let rows = self.query(Share::Any, sql, &[(&shop, Type::TEXT), (&sale, Type::TEXT)]).await?;
        Ok(rows.first().map(|row| row.try_get(0)).transpose()?)
    }
}

/// A challenge whose solution has been checked.
#[derive(PartialEq)]
pub struct Solved {
    pub nonce: String,
    pub expires_at: DateTime<Utc>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Spends(pub Arc<Actor>);

pub struct Spend {
    pub id: String,
    /// An error here is the answer, unless the reservation exists and the request is a replay.
    pub proof: Result<Solved, Error>,
}

pub fn proof_expired() -> Error {
    Error::refusal("proof_expired", "the proof's challenge has expired: fetch and solve a new one")
}

impl Batch for Spends {
    type Request = Spend;
    const SHARE: Share = Share::Reserves;
    /// Nothing that a cached read shows.
    const WRITES: bool = false;

    fn actor(&self) -> &Actor {
        &self.0
    }

    fn id(request: &Spend) -> &str {
        &request.id
    }

    fn is_repeat(first: &Spend, second: &Spend) -> bool {
        first.id == second.id && matches!((&first.proof, &second.proof), (Ok(a), Ok(b)) if a == b)
    }

    async fn send(&self, trip: Trip<'_>, spends: &[&Spend]) -> Result<Decided, DbError> {
        let params: [Param; _] = [
            (&self.0.shop, Type::TEXT),
            (&column(spends, |spend| &spend.id), Type::TEXT_ARRAY),
            (&column(spends, |spend| spend.proof.as_ref().ok().map(|proof| &proof.nonce)), Type::TEXT_ARRAY),
            (&column(spends, |spend| spend.proof.as_ref().ok().map(|proof| proof.expires_at)), Type::TIMESTAMPTZ_ARRAY),
            (&trip.locking.wait_ms, Type::INT4),
        ];
        let outcomes: Vec<String> =
            call(trip.connection, "spend_proofs", &params).await?.try_get(0).map_err(DbError::Statement)?;
        let outcomes = outcomes.iter().zip(spends).map(|(outcome, spend)| match (outcome.as_str(), &spend.proof) {
            ("ok" | "replayed", _) => Ok(Answer { replayed: false, created: false, waited: false, body: Bytes::new() }),
            (_, Err(fault)) => Err(fault.clone()),
            ("expired", _) => Err(proof_expired()),
            _ => {
                Err(Error::refusal("proof_used", "the proof was spent on another id: fetch and solve a new challenge"))
            }
        });
        Ok(Decided { outcomes: outcomes.collect(), stuck: Vec::new() })
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct OwnReleases(pub Arc<Actor>);

#[derive(PartialEq)]
pub struct OwnRelease {
    pub id: String,
    pub buyer: String,
    pub sale: String,
}

impl Batch for OwnReleases {
    type Request = OwnRelease;
    const SHARE: Share = Share::Reserves;

    fn actor(&self) -> &Actor {
        &self.0
    }

    fn id(request: &OwnRelease) -> &str {
        &request.id
    }

    fn is_repeat(first: &OwnRelease, second: &OwnRelease) -> bool {
        first == second
    }

    async fn send(&self, trip: Trip<'_>, requests: &[&OwnRelease]) -> Result<Decided, DbError> {
        let params: [Param; _] = [
            (&self.0.shop, Type::TEXT),
            (&self.0.name, Type::TEXT),
            (&column(requests, |request| &request.id), Type::TEXT_ARRAY),
            (&column(requests, |request| &request.buyer), Type::TEXT_ARRAY),
            (&column(requests, |request| &request.sale), Type::TEXT_ARRAY),
        ];
        trip.decide("release_own_batch", &params, requests.len()).await
    }
}
