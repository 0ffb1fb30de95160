//! Bad input gets an error that names the cause, changes nothing, and fails no other request.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;

use super::steps::*;
use crate::support::internals::stubs;
use crate::support::{Reply, World};

/// A body, then the status, the code and a word of the detail that it gets.
fn bad_reservations() -> Vec<(String, u16, &'static str, &'static str)> {
    let with = |field: &str, json: &str| {
        let mut body = unit("bad", None, "A");
        body[field] = json!("@");
        body.to_string().replace("\"@\"", json)
    };
    let quantity = |json: &str| with("lines", &format!(r#"[{{"sku": "A", "quantity": {json}}}]"#));
    let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    let text = |length: usize| json!("x".repeat(length)).to_string();

    let mut invalid = vec![
        (r#"{"id": "bad", "#.to_owned(), "JSON"),
        ("[]".into(), "object"),
        (String::new(), "lines"),
        (with("colour", "1"), "colour"),
        (with("lines", r#"[{"sku": "A", "qty": 2}]"#), "qty"),
        (with("lines", "[]"), "lines"),
        (with("lines", r#"{"sku": "A"}"#), "lines"),
        (with("lines", r#"[["A"]]"#), "lines"),
        (with("lines", &json!(vec![json!({"sku": "A"}); 1001]).to_string()), "1000"),
        (with("lines", &json!(vec![json!({"sku": "A", "quantity": 1_000_000_000}); 3]).to_string()), "add up"),
    ];
    invalid.extend(
        ["0", "-1", "1.5", "\"1\"", "true", "1000000001", "99999999999999999999", "1e400"]
            .map(|json| (quantity(json), "quantity")),
    );
    invalid.extend(["0", "-5", "99999999999"].map(|json| (with("hold_seconds", json), "hold_seconds")));
    for field in ["id", "buyer", "sale"] {
        let names = [r#""""#, r#"" a""#, r#""a\u0000b""#, r#""a\nb""#, r#""\ud800""#, "1.5", "{}", &text(256)];
        invalid.extend(names.map(|json| (with(field, json), field)));
    }
    let metadata = [&nested(33), &nested(100_000), &text(17_000), r#"{"a\u0000": 1}"#, r#""\ud800""#, "1e999999"];
    invalid.extend(metadata.map(|json| (with("metadata", json), "metadata")));

    let mut cases: Vec<_> = invalid.into_iter().map(|(body, word)| (body, 400, "invalid_request", word)).collect();
    cases.extend([
        (with("metadata", &text(2_000_000)), 413, "too_large", "bytes"),
        (with("sale", r#""nope""#), 422, "unknown_sale", "nope"),
        (with("lines", r#"[{"sku": "'; drop table x; --"}]"#), 422, "unknown_item", "drop table"),
        (with("lines", r#"[{"sku": "A", "location": "moon"}]"#), 422, "unknown_location", "moon"),
    ]);
    cases
}

#[track_caller]
fn assert_names(reply: Reply, status: u16, code: &str, word: &str, request: &str) {
    let names_it = reply.body["detail"].as_str().is_some_and(|detail| detail.contains(word));
    assert!((reply.status, reply.code(), names_it) == (status, code, true), "{request:.200}: {}", reply.body);
    reply.refused(status, code);
}

#[tokio::test]
async fn bad_reservations_are_refused_beside_good_ones() {
    let world = World::without_workers().await;
    world.stock("A", 1000).await;
    let cases = bad_reservations();
    let pairs = cases.iter().enumerate().map(async |(n, (body, status, code, word))| {
        let bad = Reply::to(world.api.request(Method::POST, RESERVE).body(body.clone()));
        let (bad, good) = tokio::join!(bad, insist(&world.api, RESERVE, unit(&format!("o-{n}"), None, "A")));
        assert_names(bad, *status, code, word, body);
        good.expect(201);
    });
    Gate::on_items(&world).await.race(1, "commit", join_all(pairs)).await;
    assert_eq!(world.figures("A").await[3], cases.len() as i64);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn bad_requests_on_the_other_routes_change_nothing() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 5).await;
    world.reserve("o", "u", Some("drop"), "A", 1).await.expect(201);
    let state =
        async || (world.api.get("/v1/sales").await.body, world.api.get("/v1/items").await.body, world.events("").await);
    let before = state().await;

    let invalid = [
        ("PUT /v1/items/a%00b", "{}", "path"),
        ("PUT /v1/items/%FF", "{}", "path"),
        ("PUT /v1/items/B", r#"{"name": ["x"]}"#, "name"),
        ("PUT /v1/items/B", r#"{"low_stock_threshold": -1}"#, "low_stock_threshold"),
        ("POST /v1/items/A/adjustments", r#"{"delta": 0}"#, "delta"),
        ("POST /v1/items/A/adjustments", r#"{"delta": 9223372036854775807}"#, "delta"),
        ("POST /v1/items/A/adjustments", r#"{"delta": 1, "reason": "\u0000"}"#, "reason"),
        ("POST /v1/items/A/adjustments", r#"{"delta": 1, "delta": 2}"#, "delta"),
        ("PUT /v1/sales/new", "{}", "items"),
        ("PUT /v1/sales/new", r#"{"items": [{"sku": "A"}]}"#, "quantity"),
        ("PUT /v1/sales/drop", r#"{"items": [{"sku": "A", "quantity": -1}]}"#, "quantity"),
        ("PUT /v1/sales/drop", r#"{"items": [{"sku": "A", "quantity": 1e30}]}"#, "quantity"),
        ("PUT /v1/sales/drop", r#"{"items": [{"sku": "A", "quantity": 2, "price": 1}]}"#, "price"),
        ("PUT /v1/sales/drop", r#"{"items": [{"sku": "A", "quantity": 2}, {"sku": "A", "quantity": 3}]}"#, "twice"),
        ("PUT /v1/sales/drop", r#"{"items": [{"sku": "\u0000", "quantity": 2}]}"#, "NUL"),
        ("PUT /v1/sales/drop", r#"{"limit_per_buyer": 0}"#, "limit_per_buyer"),
        ("PUT /v1/sales/drop", r#"{"mode": "lottery"}"#, "mode"),
        ("PUT /v1/sales/drop", r#"{"starts_at": "2027-03-01T10:00:00"}"#, "starts_at"),
        (
            "PUT /v1/sales/drop",
            r#"{"starts_at": "2999-01-02T00:00:00Z", "ends_at": "2999-01-01T00:00:00Z"}"#,
            "ends_at",
        ),
        ("POST /v1/sales/drop/end", r#"{"dry_run": true}"#, "dry_run"),
        ("POST /v1/sales/drop/end?dry_run=true", "", "dry_run"),
        ("POST /v1/reservations/o/confirm?payment=p", "", "payment"),
        ("POST /v1/reservations/o/confirm", r#"{"payment": "a\u0000"}"#, "payment"),
        ("POST /v1/reservations/o/confirm", r#"{"allow_late": "yes"}"#, "allow_late"),
        ("POST /v1/reservations/o/release", r#"{"reason": 1}"#, "reason"),
        ("GET /v1/reservations?state=lost", "", "state"),
        ("GET /v1/reservations?buyer=%00", "", "buyer"),
        ("GET /v1/items?limit=0", "", "limit"),
        ("GET /v1/items?after=%21", "", "after"),
        ("GET /v1/items?skus=A", "", "skus"),
    ];
    let others = [
        ("POST /v1/items/B/adjustments", r#"{"delta": 1}"#, 404, "not_found", "B"),
        ("POST /v1/items/A/adjustments", r#"{"delta": 1, "location": "moon"}"#, 422, "unknown_location", "moon"),
        ("PUT /v1/sales/new", r#"{"items": [{"sku": "B", "quantity": 1}]}"#, 422, "unknown_item", "B"),
        ("POST /v1/sales/new/pause", "", 404, "not_found", "new"),
        ("POST /v1/reservations/nope/release", "", 404, "not_found", "nope"),
        ("GET /v1/nope", "", 404, "not_found", "route"),
        ("PATCH /v1/items/A", "", 405, "method_not_allowed", "method"),
    ];
    let invalid = invalid.map(|(call, body, word)| (call, body, 400, "invalid_request", word));
    for (call, body, status, code, word) in invalid.into_iter().chain(others) {
        let (method, path) = call.split_once(' ').unwrap();
        let request = world.api.request(method.parse().unwrap(), path).header("idempotency-key", "k").body(body);
        assert_names(Reply::to(request).await, status, code, word, &format!("{call} {body}"));
    }
    assert_eq!(state().await, before);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_request_that_makes_its_batch_raise_fails_alone() {
    let world = World::without_workers().await;
    world.stock("A", 100).await;
    stubs::forbid_reservation(&world.sql, "o-7").await;
    let crowd = join_all((0..40).map(|n| insist(&world.api, RESERVE, unit(&format!("o-{n}"), None, "A"))));
    let replies = Gate::on_items(&world).await.race(1, "commit", crowd).await;

    assert_eq!(tally(replies.iter().map(outcome)), "1 internal_error, 39 ok");
    assert!(replies[7].status == 500 && !replies[7].body.to_string().contains("planted"));
    let id = replies[7].headers["x-request-id"].to_str().unwrap();
    let logged = || world.process.printed().lines().any(|line| line.contains(id) && line.contains("planted"));
    crate::support::eventually("the cause is in the log", async || logged().then_some(())).await;
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_time_may_leave_out_its_seconds() {
    let world = World::without_workers().await;
    world.stock("A", 1).await;
    let items = json!([{"sku": "A", "quantity": 1}]);
    let body = json!({"items": items, "starts_at": "2999-12-01T10:00+08:00", "ends_at": "2999-12-02T10:00Z"});
    let sale = world.api.put("/v1/sales/drop", body).await.expect(201);
    assert_eq!([&sale["starts_at"], &sale["ends_at"]], ["2999-12-01T02:00:00Z", "2999-12-02T10:00:00Z"]);
    world.api.get("/v1/sales/drop/history?since=2020-12-01T10:00+08:00").await.expect(200);
    for time in ["2999-12-01T10:00", "2999-12-01T10+08:00", "2999-12-01T10:0é+08:00"] {
        world.api.put("/v1/sales/drop", json!({"starts_at": time})).await.refused(400, "invalid_request");
    }
}
