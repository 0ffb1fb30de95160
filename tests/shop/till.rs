//! A sale that is held and paid in one call.

use serde_json::{Value, json};

use super::refused_for;
use crate::access::snapshot::snapshot;
use crate::flash_sale::steps::{RESERVE, line, open_sale, story, unit};
use crate::support::World;

fn paid(mut request: Value, payment: &str) -> Value {
    (request["confirm"], request["payment"]) = (true.into(), payment.into());
    request
}

#[tokio::test]
async fn it_is_confirmed_at_once_and_safe_to_repeat() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 2).await;
    world.stock("SOCKS", 5).await;
    let mut request = paid(unit("t-1", Some("drop"), "A"), "cash-1");
    (request["lines"], request["metadata"]) = (json!([{"sku": "A"}, line("SOCKS", None, 2)]), json!({"till": 3}));
    let order = world.api.post(RESERVE, request.clone()).await.expect(201);
    assert_eq!([&order["state"], &order["payment"]], ["confirmed", "cash-1"]);
    assert!(order["confirmed_at"].is_string() && order["metadata"]["till"] == 3, "{order}");
    assert_eq!(world.api.get("/v1/reservations/t-1").await.expect(200), order);
    assert_eq!([world.figures("A").await, world.figures("SOCKS").await], [[2, 0, 1, 0, 1, 0], [5, 3, 0, 0, 2, 0]]);
    assert_eq!(story(&world, "reservation.").await, ["held t-1", "confirmed t-1"]);

    let repeat = world.api.post(RESERVE, request.clone()).await;
    assert!(repeat.replayed() && repeat.body == order, "{repeat:?}");
    refused_for(world.api.post(RESERVE, paid(request, "cash-2")).await, "idempotency_conflict", "payment");
    assert_eq!(world.sql.call("reserve('t-2', 'v', 'SOCKS', confirm => true)").await["state"], "confirmed");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn refused_it_takes_nothing_and_records_no_payment() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 1).await;
    open_sale(&world, "queue", &["Q"], 1, json!({"mode": "queue"})).await;
    world.stock("B", 1).await;
    world.reserve("held", "held", Some("drop"), "A", 1).await.expect(201);
    let token = world.api.post("/v1/buyer-tokens", json!({"buyer": "b", "sale": "drop"})).await.expect(201);
    let before = snapshot(&world.sql, "default").await;
    let with = |mut request: Value, field: &str, value: Value| {
        request[field] = value;
        request
    };
    for (request, code, cause) in [
        (paid(unit("t", Some("drop"), "A"), "p"), "sold_out", ""),
        (paid(unit("t", Some("queue"), "Q"), "p"), "invalid_request", "cannot wait"),
        (with(paid(unit("t", None, "B"), "p"), "waitlist", true.into()), "invalid_request", "cannot wait"),
        (with(unit("t", None, "B"), "payment", "p".into()), "invalid_request", "needs confirm"),
        (paid(unit("held", Some("drop"), "A"), "p"), "idempotency_conflict", "confirm"),
    ] {
        refused_for(world.api.post(RESERVE, request).await, code, cause);
    }
    let browser = world.api.with_key(token["token"].as_str().unwrap());
    let own = json!({"id": "t", "lines": [{"sku": "A"}], "confirm": true});
    refused_for(browser.post(RESERVE, own).await, "forbidden", "confirm");
    assert_eq!(snapshot(&world.sql, "default").await, before);
}
