//! The batches about reservations that exist: confirms, releases and look-ups.

use std::sync::Arc;

use tokio_postgres::types::Type;

use super::{Batch, Decided, Trip, call, column};
use crate::db::pool::{Connection, DbError, Param, Share};
use crate::store::Actor;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Confirms(pub Arc<Actor>);

#[derive(PartialEq)]
pub struct Confirm {
    pub id: String,
    pub payment: Option<String>,
    pub allow_late: Option<bool>,
    pub expected_version: Option<i64>,
}

impl Batch for Confirms {
    type Request = Confirm;
    const SHARE: Share = Share::Urgent;

    fn actor(&self) -> &Actor {
        &self.0
    }

    fn id(request: &Confirm) -> &str {
        &request.id
    }

    fn is_repeat(first: &Confirm, second: &Confirm) -> bool {
        first == second
    }

    async fn send(&self, trip: Trip<'_>, requests: &[&Confirm]) -> Result<Decided, DbError> {
        let params: [Param; _] = [
            (&self.0.shop, Type::TEXT),
            (&self.0.name, Type::TEXT),
            (&column(requests, |request| &request.id), Type::TEXT_ARRAY),
            (&column(requests, |request| &request.payment), Type::TEXT_ARRAY),
            (&column(requests, |request| request.allow_late), Type::BOOL_ARRAY),
            (&column(requests, |request| request.expected_version), Type::INT8_ARRAY),
        ];
        trip.decide("confirm_batch", &params, requests.len()).await
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Releases {
    pub actor: Arc<Actor>,
    pub reason: Option<String>,
    pub remember: bool,
}

impl Batch for Releases {
    type Request = String;
    const SHARE: Share = Share::Reserves;

    fn actor(&self) -> &Actor {
        &self.actor
    }

    fn id(request: &String) -> &str {
        request
    }

    fn is_repeat(first: &String, second: &String) -> bool {
        first == second
    }

    async fn send(&self, trip: Trip<'_>, ids: &[&String]) -> Result<Decided, DbError> {
        let params: [Param; _] = [
            (&self.actor.shop, Type::TEXT),
            (&self.actor.name, Type::TEXT),
            (&self.reason, Type::TEXT),
            (&self.remember, Type::BOOL),
            (&ids, Type::TEXT_ARRAY),
        ];
        trip.decide("release_batch", &params, ids.len()).await
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Lookups(pub Arc<Actor>);

impl Batch for Lookups {
    type Request = String;
    const SHARE: Share = Share::Reads;
    const WRITES: bool = false;

    fn actor(&self) -> &Actor {
        &self.0
    }

    fn id(request: &String) -> &str {
        request
    }

    fn is_repeat(first: &String, second: &String) -> bool {
        first == second
    }

    async fn send(&self, trip: Trip<'_>, ids: &[&String]) -> Result<Decided, DbError> {
        look_up(trip.connection, &self.0.shop, ids).await
    }
}

pub async fn look_up(connection: &mut Connection, shop: &str, ids: &[&String]) -> Result<Decided, DbError> {
    let row = call(connection, "look_up", &[(&shop, Type::TEXT), (&ids, Type::TEXT_ARRAY)]).await?;
    Ok(Decided::side_by_side(&row, ids.len()))
}
