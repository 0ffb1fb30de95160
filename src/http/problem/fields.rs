//! The further fields that some codes bring. Whoever refuses makes them, mostly SQL, so these types only describe them.

#![expect(dead_code)]

use schemars::{JsonSchema, Schema};

use crate::store::reservation::ReservationState;
use crate::store::time::Time;

#[derive(JsonSchema)]
#[schemars(transform = |schema: &mut Schema| drop(schema.remove("required")))]
pub struct Fields {
    /// With `sold_out`: the short lines.
    lines: Vec<ShortLine>,
    /// With `limit_reached`: the ids that use up the limit, 100 at most.
    reservations: Vec<String>,
    /// With `limit_reached`: the identity whose limit it is, where it is not the buyer's.
    identity: String,
    /// With `limit_reached`: the group of items whose limit it is.
    group: String,
    /// With `limit_reached`: the named limit.
    limit: String,
    /// The sale that refuses a line.
    sale: String,
    /// Of an adoption: the order that was refused.
    id: String,
    /// With `busy` or `sold_out`: the request would have waited, and the queue is full.
    line_full: bool,
    /// With `forbidden`: the buyer is blocked.
    buyer_blocked: bool,
    /// With `wrong_state`: the reservation's state.
    state: ReservationState,
    /// With `stale_version`: the reservation's version.
    version: i64,
    /// With `unauthorized`: the buyer token was good, and has expired.
    expired: bool,
    /// With `rate_limited`: which limit it is.
    policy: String,
    /// With `rate_limited`: how many requests it allows in `seconds`.
    requests: i64,
    /// With `rate_limited`: the span of the limit.
    seconds: i64,
    /// With `rate_limited`: how many requests are left.
    remaining: i64,
    /// With `rate_limited`: how long to wait.
    reset_seconds: i64,
    /// With `sale_not_started`.
    starts_at: Time,
    /// With `events_pruned` and `events_lost`: the position after which the feed goes on.
    resume_after: String,
    /// With `invalid_file`.
    errors: Vec<FileFault>,
}

#[derive(JsonSchema)]
struct ShortLine {
    sku: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    location: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sale: Option<String>,
    requested: i64,
    available: i64,
    /// In others' unpaid reservations, so they may come back.
    held: i64,
}

#[derive(JsonSchema)]
struct FileFault {
    line: i64,
    detail: String,
}
