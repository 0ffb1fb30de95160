//! Every shop's signing secrets, and the database's clock. One small query checks them all, so the
//! load on the database is the same however many tokens come, and whatever `kid` they name.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use jsonwebtoken::DecodingKey;
use tokio::sync::Mutex;

use crate::store::buyers::SigningSecret;
use crate::store::keys::KEY_CACHE_LIFE;
use crate::store::{Actor, Error, Store};

/// The least time between two queries.
const SPACING: Duration = Duration::from_millis(50);
/// All tokens of a shop act under this one name, and so share their batches.
const ACTOR: &str = "buyer-token";

pub struct Secret {
    pub id: String,
    pub text: String,
    pub key: DecodingKey,
    pub actor: Arc<Actor>,
}

#[derive(Default)]
struct Secrets {
    by_id: HashMap<String, Arc<Secret>>,
    built_in_by_shop: HashMap<String, Arc<Secret>>,
}

impl Secrets {
    fn index(rows: Vec<SigningSecret>) -> Result<Self, Error> {
        let mut secrets = Self::default();
        for SigningSecret { shop, id, secret, built_in } in rows {
            let key = DecodingKey::from_secret(secret.as_bytes()).map_err(Error::internal)?;
            let actor = Arc::new(Actor { shop: shop.clone(), name: ACTOR.into() });
            let secret = Arc::new(Secret { id: id.clone(), text: secret, key, actor });
            secrets.built_in_by_shop.extend(built_in.then(|| (shop, secret.clone())));
            secrets.by_id.insert(id, secret);
        }
        Ok(secrets)
    }
}

/// The secrets as one query found them.
pub struct Keys {
    secrets: Arc<Secrets>,
    digest: String,
    /// Age counts from before the query, so it is never understated.
    asked: Instant,
    answered: Instant,
    database_time: DateTime<Utc>,
}

impl Keys {
    pub fn get(&self, kid: &str) -> Option<&Secret> {
        self.secrets.by_id.get(kid).map(Arc::as_ref)
    }

    pub fn knows(&self, kid: &str) -> bool {
        self.get(kid).is_some()
    }

    /// The database's clock, carried forward by this machine's.
    pub fn now(&self) -> DateTime<Utc> {
        self.database_time + self.answered.elapsed()
    }
}

pub struct Keyring {
    store: Store,
    latest: RwLock<Option<Arc<Keys>>>,
    /// The turn to query, and when the last query ended in what error.
    turn: Arc<Mutex<Option<(Instant, Error)>>>,
}

impl Keyring {
    pub fn new(store: Store) -> Arc<Self> {
        Arc::new(Self { store, latest: RwLock::default(), turn: Arc::default() })
    }

    pub async fn now(self: &Arc<Self>) -> Result<DateTime<Utc>, Error> {
        Ok(self.having(|_| true).await?.now())
    }

    /// Recent keys. Where those do not suffice, keys read after this call began: a secret that another
    /// process has only just made works at once.
    pub async fn having(self: &Arc<Self>, suffice: impl Fn(&Keys) -> bool) -> Result<Arc<Keys>, Error> {
        let began = Instant::now();
        let will_do = |keys: &Arc<Keys>| keys.asked >= began || (began - keys.asked < KEY_CACHE_LIFE && suffice(keys));
        if let Some(keys) = self.latest().filter(will_do) {
            return Ok(keys);
        }

        let mut failure = self.turn.clone().lock_owned().await;
        if let Some(keys) = self.latest().filter(will_do) {
            return Ok(keys);
        } else if let Some((_, error)) = failure.as_ref().filter(|(ended, _)| *ended + SPACING > began) {
            return Err(error.clone());
        }
        // A task of its own, so that callers who hang up cannot cut queries short and have more made.
        let keyring = self.clone();
        let read =
            async move { keyring.read().await.inspect_err(|error| *failure = Some((Instant::now(), error.clone()))) };
        tokio::spawn(read).await.map_err(Error::internal)?
    }

    /// The secret with which Earmark itself signs for a shop. Its first use makes it.
    pub async fn built_in(self: &Arc<Self>, shop: &str) -> Result<Arc<Secret>, Error> {
        let find = |keys: &Keys| keys.secrets.built_in_by_shop.get(shop).cloned();
        if let Some(secret) = find(&*self.having(|keys| find(keys).is_some()).await?) {
            return Ok(secret);
        }
        self.store.add_built_in_secret(shop).await?;
        find(&*self.having(|keys| find(keys).is_some()).await?).ok_or(Error::Contended)
    }

    async fn read(&self) -> Result<Arc<Keys>, Error> {
        let before = self.latest();
        if let Some(keys) = &before {
            tokio::time::sleep_until((keys.asked + SPACING).into()).await;
        }
        let asked = Instant::now();
        let found = self.store.signing_secrets(before.as_ref().map(|keys| keys.digest.as_str())).await?;
        let answered = Instant::now();
        let secrets = match found.changed {
            Some(rows) => Arc::new(Secrets::index(rows)?),
            None => before.map(|keys| keys.secrets.clone()).unwrap_or_default(),
        };
        let keys = Arc::new(Keys { secrets, digest: found.digest, asked, answered, database_time: found.now });
        *self.latest.write().unwrap_or_else(PoisonError::into_inner) = Some(keys.clone());
        Ok(keys)
    }

    fn latest(&self) -> Option<Arc<Keys>> {
        self.latest.read().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
