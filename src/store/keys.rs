//! API keys. Only their SHA-256 hashes are stored.

use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};
use tokio_postgres::types::Type;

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

    /// Makes the key an admin key of the shop `default`. False, with no change, where it cannot be one.
    pub async fn adopt_admin_key(&self, key: &str) -> Result<bool, Error> {
        let hash = hash(key.as_bytes());
        let rows = self
            .query(Share::Any, "select earmark_core.adopt_admin_key($1)", &[(&hash.as_slice(), Type::BYTEA)])
            .await?;
        Ok(rows[0].try_get(0)?)
    }
}
