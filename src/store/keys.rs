//! API keys. Only their SHA-256 hashes are stored.

use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tokio_postgres::types::{Json, Type};

use super::{Actor, Error, Store};
use crate::db::pool::Share;

/// How long a process may go on trusting a key after it was revoked.
pub const KEY_CACHE_LIFE: Duration = Duration::from_millis(500);

pub type KeyHash = [u8; 32];

pub struct Key {
    pub actor: Arc<Actor>,
    pub role: String,
}

pub fn hash(key: &[u8]) -> KeyHash {
    Sha256::digest(key).into()
}

impl Store {
    pub async fn find_key(&self, hash: &KeyHash) -> Result<Option<Key>, Error> {
        let sql = "select shop, 'key:' || name || '/' || id, role from earmark_core.api_keys where hash = $1 and revoked_at is null";
        let rows = self.query(Share::Any, sql, &[(&hash.as_slice(), Type::BYTEA)]).await?;
        Ok(rows
            .first()
            .map(|row| Key { actor: Arc::new(Actor { shop: row.get(0), name: row.get(1) }), role: row.get(2) }))
    }

    /// What the actor's own key is, with the database's clock.
    pub async fn describe_key<T: DeserializeOwned>(&self, actor: &Actor) -> Result<Option<T>, Error> {
        // The ledger calls a key `key:NAME/ID`.
        let id = actor.name.rsplit('/').next().unwrap_or_default();
        let sql = "select to_json(k) from (select shop, id, name, role, clock_timestamp() as now
                                           from earmark.api_keys where shop = $1 and id = $2) k";
        let rows = self.query(Share::Reads, sql, &[(&actor.shop, Type::TEXT), (&id, Type::TEXT)]).await?;
        Ok(rows.first().map(|row| row.try_get(0)).transpose()?.map(|Json(key)| key))
    }

    /// Makes the key an admin key of the shop `default`. False, with no change, where it cannot be one.
    pub async fn adopt_admin_key(&self, key: &str) -> Result<bool, Error> {
        let hash = hash(key.as_bytes());
        let rows = self
            .query(Share::Any, "select earmark_core.adopt_admin_key($1)", &[(&hash.as_slice(), Type::BYTEA)])
            .await?;
        Ok(rows[0].try_get(0)?)
    }
}
