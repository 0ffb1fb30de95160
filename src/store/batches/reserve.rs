//! Packs requests to reserve for `reserve_batch`.

use std::sync::Arc;

use serde_json::value::RawValue;
use tokio_postgres::types::{Json, Type};

use super::{Batch, Decided, Trip, column};
use crate::db::pool::{DbError, Param, Share};
use crate::store::Actor;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Reserves {
    pub actor: Arc<Actor>,
    pub sale: Option<String>,
}

pub struct Reserve {
    pub id: String,
    pub buyer: String,
    /// Sorted by SKU, then by location with the unnamed last.
    pub lines: Vec<ReserveLine>,
    pub hold_seconds: Option<i32>,
    pub metadata: Option<Box<RawValue>>,
    pub waitlist: bool,
    /// Distinct.
    pub identities: Vec<String>,
}

pub struct ReserveLine {
    pub sku: String,
    pub location: Option<String>,
    pub quantity: i32,
}

/// The distinct values, and each value's number among them, from 1 as in SQL. They are sorted, so
/// that Postgres walks each index once.
fn distinct(values: Vec<&str>) -> (Vec<&str>, Vec<i32>) {
    let mut sorted = values.clone();
    sorted.sort_unstable();
    sorted.dedup();
    let numbers = values.iter().map(|value| sorted.partition_point(|other| other <= value) as i32).collect();
    (sorted, numbers)
}

impl Batch for Reserves {
    type Request = Reserve;
    const SHARE: Share = Share::Reserves;

    fn actor(&self) -> &Actor {
        &self.actor
    }

    fn id(request: &Reserve) -> &str {
        &request.id
    }

    fn weight(request: &Reserve) -> usize {
        request.lines.len()
    }

    async fn send(&self, trip: Trip<'_>, requests: &[&Reserve]) -> Result<Decided, DbError> {
        let lines: Vec<&ReserveLine> = requests.iter().flat_map(|request| &request.lines).collect();
        let (skus, items) = distinct(column(&lines, |line| line.sku.as_str()));
        let (buyers, buyer_of) = distinct(column(requests, |request| request.buyer.as_str()));
        let mut line_end = 0;
        let line_ends = column(requests, |request| {
            line_end += request.lines.len() as i32;
            line_end
        });
        // Null where no request has any, which spares the batch some steps.
        let waitlist = requests.iter().any(|r| r.waitlist).then(|| column(requests, |request| request.waitlist));
        let identities = requests.iter().any(|request| !request.identities.is_empty()).then(|| {
            column(requests, |request| (!request.identities.is_empty()).then(|| request.identities.join("\u{1}")))
        });
        let params: [Param; _] = [
            (&self.actor.shop, Type::TEXT),
            (&self.actor.name, Type::TEXT),
            (&self.sale, Type::TEXT),
            (&skus, Type::TEXT_ARRAY),
            (&buyers, Type::TEXT_ARRAY),
            (&column(requests, |request| &request.id), Type::TEXT_ARRAY),
            (&buyer_of, Type::INT4_ARRAY),
            (&column(requests, |request| request.hold_seconds), Type::INT4_ARRAY),
            (&column(requests, |request| request.metadata.as_ref().map(Json)), Type::JSONB_ARRAY),
            (&waitlist, Type::BOOL_ARRAY),
            (&identities, Type::TEXT_ARRAY),
            (&line_ends, Type::INT4_ARRAY),
            (&items, Type::INT4_ARRAY),
            (&column(&lines, |line| &line.location), Type::TEXT_ARRAY),
            (&column(&lines, |line| line.quantity), Type::INT4_ARRAY),
        ];
        trip.decide("reserve_batch", &params).await
    }
}
