use utoipa::ToSchema;

use crate::http::values::Moment;

/// An error, as RFC 9457 has it. Some codes bring further fields.
#[derive(ToSchema)]
#[schema(examples(json!({
    "type": "about:blank", "title": "Conflict", "status": 409, "code": "sold_out",
    "detail": "not enough of \"SHOE-42\": 2 requested, 1 available",
    "lines": [{"sku": "SHOE-42", "requested": 2, "available": 1, "held": 99}]
})))]
pub struct Problem {
    r#type: String,
    title: String,
    status: i32,
    /// Stable: branch on this.
    code: String,
    /// The cause, for people.
    detail: String,
    /// With `sold_out`: the short lines.
    #[schema(nullable = false)]
    lines: Option<Vec<ShortLine>>,
    /// With `limit_reached`: the ids that use up the limit, 100 at most.
    #[schema(nullable = false)]
    reservations: Option<Vec<String>>,
    /// With `limit_reached`: the identity whose limit it is, where it is not the buyer's.
    #[schema(nullable = false)]
    identity: Option<String>,
    /// With `busy` or `sold_out`: the request would have waited, and the line is full.
    #[schema(nullable = false)]
    line_full: Option<bool>,
    /// With `forbidden`: the buyer is blocked.
    #[schema(nullable = false)]
    buyer_blocked: Option<bool>,
    /// With `wrong_state`: the reservation's state.
    #[schema(nullable = false)]
    state: Option<String>,
    /// With `stale_version`: the reservation's version.
    #[schema(nullable = false)]
    version: Option<i64>,
    /// With `unauthorized`: the buyer token was good, and has expired.
    #[schema(nullable = false)]
    expired: Option<bool>,
    /// With `rate_limited`: which limit it is.
    #[schema(nullable = false)]
    policy: Option<String>,
    /// With `rate_limited`: how many requests it allows in `seconds`.
    #[schema(nullable = false)]
    requests: Option<i64>,
    /// With `rate_limited`: the span of the limit.
    #[schema(nullable = false)]
    seconds: Option<i64>,
    /// With `rate_limited`: how many requests are left.
    #[schema(nullable = false)]
    remaining: Option<i64>,
    /// With `rate_limited`: how long to wait.
    #[schema(nullable = false)]
    reset_seconds: Option<i64>,
    /// With `sale_not_started`.
    #[schema(nullable = false)]
    starts_at: Option<Moment>,
    /// With `events_pruned` and `events_lost`: the position after which the feed goes on.
    #[schema(nullable = false)]
    resume_after: Option<String>,
    /// With `invalid_file`.
    #[schema(nullable = false)]
    errors: Option<Vec<FileFault>>,
}

#[derive(ToSchema)]
struct ShortLine {
    sku: String,
    #[schema(nullable = false)]
    location: Option<String>,
    requested: i64,
    available: i64,
    /// In others' unpaid reservations, so they may come back.
    held: i64,
}

#[derive(ToSchema)]
struct FileFault {
    line: i64,
    detail: String,
}
