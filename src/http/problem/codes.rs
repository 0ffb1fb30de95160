//! Every error code.

use std::borrow::Cow;

use axum::http::StatusCode;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

/// A code, its status and its meaning.
const CODES: &[(&str, u16, &str)] = &[
    ("invalid_request", 400, "The request is malformed, names an unknown field, or is past a limit."),
    ("idempotency_key_required", 400, "There is no `Idempotency-Key`, or for a reservation no `id` either."),
    ("unauthorized", 401, "The key or token is missing, unknown or no longer valid."),
    ("forbidden", 403, "The caller may not make this call, or with `buyer_blocked` the buyer is blocked."),
    ("proof_required", 403, "The sale asks a buyer token for a proof of work, and the request has none."),
    ("proof_invalid", 403, "The proof is malformed, unsolved, altered, or another buyer's or sale's."),
    ("proof_expired", 403, "Its challenge is too old, or the sale has since asked for more work."),
    ("proof_used", 403, "The proof was spent on another id."),
    ("not_found", 404, "The path names nothing in this shop."),
    ("method_not_allowed", 405, "The path does not take that method."),
    ("proof_not_required", 409, "The sale asks for no proof of work."),
    ("sold_out", 409, "`lines` has the short ones. Their held units may yet come back."),
    ("limit_reached", 409, "`reservations` has the ids that use up the buyer's limit."),
    ("code_required", 409, "The sale takes only requests with an access code."),
    ("code_invalid", 409, "The code is unknown in the sale, revoked or past its time."),
    ("code_used_up", 409, "The code has no use left. One that is held may yet come back."),
    ("sale_not_started", 409, "The sale opens at `starts_at`."),
    ("sale_paused", 409, "The sale is paused, or the item is stopped."),
    ("sale_ended", 409, "The sale has ended, for good."),
    ("expired", 409, "The hold is past its deadline."),
    ("wrong_state", 409, "Its present state does not allow the call."),
    ("duplicate_payment", 409, "The reservation was confirmed with another payment."),
    ("stale_version", 409, "The lines have changed since `expected_version`."),
    ("exceeds_purchase", 409, "That is more than is left to ship, refund or return."),
    ("insufficient_stock", 409, "The units are not there."),
    ("stale_count", 409, "`expected_on_hand` is wrong, or `as_of` is before the last count's."),
    ("events_pruned", 410, "That position of the feed is no longer kept."),
    ("events_lost", 410, "The database has gone back to before that position, by a restore or a failover."),
    ("too_large", 413, "The body is past its limit."),
    ("idempotency_conflict", 422, "The id or key was used for a different request."),
    ("unknown_item", 422, "The request names an item that is not there, or not in the sale."),
    ("unknown_sale", 422, "The request names a sale that is not there."),
    ("unknown_limit", 422, "The request names a limit that is not there."),
    ("unknown_location", 422, "The request names a location that is not there."),
    ("invalid_file", 422, "`errors` has each fault of the file. Nothing changed."),
    ("rate_limited", 429, "Too many requests. Send it again after `Retry-After`."),
    ("internal_error", 500, "The server's log has the cause, under the `X-Request-Id`."),
    ("busy", 503, "A lock, a full queue or an outage. A write may have committed: send it again after `Retry-After`."),
];

/// A code's status and meaning. One that is not listed is a stock rule's.
pub fn look_up(code: &str) -> (StatusCode, &'static str) {
    let (_, status, meaning) = CODES.iter().find(|(known, ..)| *known == code).unwrap_or(&("", 409, ""));
    (StatusCode::from_u16(*status).unwrap_or(StatusCode::CONFLICT), meaning)
}

pub struct ProblemCode;

impl JsonSchema for ProblemCode {
    fn schema_name() -> Cow<'static, str> {
        "ProblemCode".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "Stable: branch on this. Later releases may add codes; go by the status of an unknown one.",
            "type": "string", "enum": CODES.iter().map(|(code, ..)| code).collect::<Vec<_>>(),
        })
    }
}
