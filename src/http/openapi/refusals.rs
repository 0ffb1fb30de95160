//! The codes of errors, and the responses that follow from a list of them.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use serde_json::json;
use utoipa::PartialSchema;
use utoipa::openapi::schema::{AllOfBuilder, ObjectBuilder, SchemaType};
use utoipa::openapi::{ContentBuilder, HeaderBuilder, Ref, Response, ResponseBuilder, Schema};

use crate::http::problem::status_of;

pub const BEHIND_A_KEY: &[&str] =
    &["invalid_request", "unauthorized", "forbidden", "rate_limited", "internal_error", "busy"];

const MEANINGS: &[(&str, &str)] = &[
    ("invalid_request", "The request is malformed, names an unknown field, or is past a limit."),
    ("idempotency_key_required", "There is no `Idempotency-Key`, or for a reservation no `id` either."),
    ("unauthorized", "The key or token is missing, unknown or no longer valid."),
    ("forbidden", "The caller may not make this call, or with `buyer_blocked` the buyer is blocked."),
    ("proof_required", "The sale asks a buyer token for a proof of work, and the request has none."),
    ("proof_invalid", "The proof is malformed, unsolved, altered, or another buyer's or sale's."),
    ("proof_expired", "Its challenge is too old, or the sale has since asked for more work."),
    ("proof_used", "The proof was spent on another id."),
    ("proof_not_required", "The sale asks for no proof of work."),
    ("not_found", "The path names nothing in this shop."),
    ("sold_out", "`lines` has the short ones. Their held units may yet come back."),
    ("limit_reached", "`reservations` has the ids that use up the buyer's limit."),
    ("sale_not_started", "The sale opens at `starts_at`."),
    ("sale_paused", "The sale is paused, or the item is stopped."),
    ("sale_ended", "The sale has ended, for good."),
    ("expired", "The hold is past its deadline."),
    ("wrong_state", "Its present state does not allow the call."),
    ("duplicate_payment", "The reservation was confirmed with another payment."),
    ("stale_version", "The lines have changed since `expected_version`."),
    ("exceeds_purchase", "That is more than is left to ship, refund or return."),
    ("insufficient_stock", "The units are not there."),
    ("stale_count", "`expected_on_hand` is wrong, or `as_of` is before the last count's."),
    ("events_pruned", "That position of the feed is no longer kept."),
    ("events_lost", "The database has gone back to before that position, by a restore or a failover."),
    ("too_large", "The body is past its limit."),
    ("idempotency_conflict", "The id or key was used for a different request."),
    ("unknown_item", "The request names an item that is not there, or not in the sale."),
    ("unknown_sale", "The request names a sale that is not there."),
    ("unknown_location", "The request names a location that is not there."),
    ("invalid_file", "`errors` has each fault of the file. Nothing changed."),
    ("rate_limited", "Too many requests. Send it again after `Retry-After`."),
    ("internal_error", "The server's log has the cause, under the `X-Request-Id`."),
    ("busy", "A lock, a full queue or an outage. A write may have committed: send it again after `Retry-After`."),
];

fn meaning(code: &str) -> &'static str {
    MEANINGS.iter().find(|(known, _)| *known == code).map_or("", |(_, meaning)| meaning)
}

pub fn responses(codes: &[&'static str]) -> impl Iterator<Item = (StatusCode, Response)> {
    let mut by_status = BTreeMap::<StatusCode, Vec<&str>>::new();
    for code in codes {
        let known = by_status.entry(status_of(code)).or_default();
        if !known.contains(code) {
            known.push(code);
        }
    }
    by_status.into_iter().map(|(status, codes)| (status, response(status, &codes)))
}

fn response(status: StatusCode, codes: &[&str]) -> Response {
    let any = || ObjectBuilder::new().schema_type(SchemaType::AnyValue);
    let schema = AllOfBuilder::new()
        .item(Ref::from_schema_name("Problem"))
        .item(any().property("code", any().enum_values(Some(codes.iter().copied()))));
    let example = json!({
        "type": "about:blank", "title": status.canonical_reason(), "status": status.as_u16(),
        "code": codes[0], "detail": meaning(codes[0]),
    });
    let content = ContentBuilder::new().schema(Some(Schema::AllOf(schema.build()))).example(Some(example));
    let lines: Vec<String> = codes.iter().map(|code| format!("- `{code}`: {}", meaning(code))).collect();
    let response =
        ResponseBuilder::new().description(lines.join("\n")).content("application/problem+json", content.build());
    if matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
        let header = HeaderBuilder::new().schema(Some(u32::schema())).description(Some("Seconds to wait."));
        return response.header("Retry-After", header.build()).build();
    }
    response.build()
}
