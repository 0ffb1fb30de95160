//! Packs fulfilments, refunds and returns for `settle_batch`.

use std::sync::Arc;

use serde_json::value::RawValue;
use tokio_postgres::types::{Json, Type};

use super::{BYTES_PER_WEIGHT, Batch, Decided, Trip, column};
use crate::db::pool::{DbError, Param, Share};
use crate::store::Actor;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Settlements {
    pub actor: Arc<Actor>,
    /// `fulfill`, `refund` or `return`.
    pub kind: &'static str,
}

#[derive(Default)]
pub struct Settlement {
    pub key: Option<String>,
    pub id: String,
    pub lines: Option<Json<Box<RawValue>>>,
    pub location: Option<String>,
    pub restock: Option<bool>,
    pub restore_limit: Option<bool>,
    pub reason: Option<String>,
}

impl Settlement {
    fn lines(&self) -> Option<&str> {
        self.lines.as_ref().map(|lines| lines.0.get())
    }
}

impl Batch for Settlements {
    type Request = Settlement;
    const SHARE: Share = Share::Writes;

    fn actor(&self) -> &Actor {
        &self.actor
    }

    fn id(request: &Settlement) -> &str {
        &request.id
    }

    fn is_repeat(a: &Settlement, b: &Settlement) -> bool {
        (&a.key, &a.id, a.lines(), &a.location, a.restock, a.restore_limit, &a.reason)
            == (&b.key, &b.id, b.lines(), &b.location, b.restock, b.restore_limit, &b.reason)
    }

    fn weight(request: &Settlement) -> usize {
        // The lines are not parsed here. Each is an object.
        let lines = request.lines().unwrap_or_default();
        lines.matches('{').count().max(1) + lines.len() / BYTES_PER_WEIGHT
    }

    async fn send(&self, trip: Trip<'_>, requests: &[&Settlement]) -> Result<Decided, DbError> {
        let params: [Param; _] = [
            (&self.actor.shop, Type::TEXT),
            (&self.actor.name, Type::TEXT),
            (&self.kind, Type::TEXT),
            (&column(requests, |request| &request.key), Type::TEXT_ARRAY),
            (&column(requests, |request| &request.id), Type::TEXT_ARRAY),
            (&column(requests, |request| &request.lines), Type::JSONB_ARRAY),
            (&column(requests, |request| &request.location), Type::TEXT_ARRAY),
            (&column(requests, |request| request.restock), Type::BOOL_ARRAY),
            (&column(requests, |request| request.restore_limit), Type::BOOL_ARRAY),
            (&column(requests, |request| &request.reason), Type::TEXT_ARRAY),
        ];
        trip.decide("settle_batch", &params, requests.len()).await
    }
}
