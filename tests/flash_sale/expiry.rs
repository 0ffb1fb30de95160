//! Unpaid units come back: by the workers, by `maintain()`, or when someone asks for them.

use futures_util::future::join_all;
use serde_json::json;

use super::steps::*;
use crate::support::internals::{calls, locks};
use crate::support::{Process, World};

#[tokio::test]
async fn workers_expire_a_hold_at_its_deadline() {
    let world = World::new().await;
    world.sale("drop", "A", 2).await;
    world.reserve("long", "u", Some("drop"), "A", 1).await.expect(201);
    let mut brief = unit("brief", Some("drop"), "A");
    brief["hold_seconds"] = json!(1);
    world.api.post(RESERVE, brief).await.expect(201);
    until_figures(&world, "A", [2, 0, 1, 1, 0, 0]).await;
    assert_eq!(story(&world, "reservation.").await, ["held long", "held brief", "expired brief"]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_hold_and_its_sale_outlast_an_expiry_that_began_before_the_clock_went_back() {
    let world = World::without_workers().await;
    world.stock("A", 1).await;
    world.sql.call("put_limit('daily', 1)").await;
    let terms = "limits => '{daily}', ends_at => now() + interval '2 hours'";
    world.sql.call(&format!(r#"put_sale('drop', '[{{"sku": "A", "quantity": 1}}]', {terms})"#)).await;
    for (number, expiry) in calls::EXPIRIES_BY_A_FORMER_CLOCK.into_iter().enumerate() {
        let id = format!("o-{number}");
        world.reserve(&id, "u", Some("drop"), "A", 1).await.expect(201);
        world.database.session().await.run(expiry).await;
        assert_eq!(story(&world, "reservation.").await.last(), Some(&format!("held {id}")), "{expiry}");
        world.age_holds(1000).await;
        world.database.session().await.run(expiry).await;
        assert_eq!(story(&world, "reservation.").await.last(), Some(&format!("expired {id}")), "{expiry}");
    }
}

#[tokio::test]
async fn a_sessions_time_zone_moves_no_deadline() {
    let world = World::without_workers().await;
    world.stock("A", 2).await;
    for (made_in, swept_in) in
        [("Australia/Brisbane", "America/Los_Angeles"), ("America/Los_Angeles", "Australia/Brisbane")]
    {
        world.sql.run(&format!("set timezone = '{made_in}'")).await;
        world.sql.call(&format!("reserve('{made_in}', 'u', 'A', hold_seconds => 3600)")).await;
        world.sql.run(&format!("set timezone = '{swept_in}'")).await;
        world.sql.run("call earmark.maintain()").await;
    }
    assert_eq!(world.figures("A").await, [2, 0, 0, 2, 0, 0]);

    world.sql.run(&format!("alter database {} set timezone = 'Australia/Brisbane'", world.database.name)).await;
    let (_process, api) = second_process(&world).await;
    let held = api.get("/v1/reservations/Australia%2FBrisbane").await.expect(200);
    assert!(held["expires_at"].as_str().unwrap().ends_with('Z'), "{held}");
    world.age_holds(3600).await;
    world.sql.run("call earmark.maintain()").await;
    assert_eq!(world.figures("A").await, [2, 2, 0, 0, 0, 0]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn the_databases_time_zone_changes_no_time_in_an_answer() {
    let world = World::without_workers().await;
    world.stock("A", 1).await;
    world.sql.run(&format!("alter database {} set timezone = 'Africa/Monrovia'", world.database.name)).await;
    let (_process, api) = second_process(&world).await;
    // The zone's offset had seconds then, which RFC 3339 cannot write.
    let long_ago = "1970-01-01T00:00:00Z";
    let sale = json!({"items": [{"sku": "A", "quantity": 1}], "starts_at": long_ago});
    assert_eq!(api.put("/v1/sales/old", sale).await.expect(201)["starts_at"], long_ago);
    assert_eq!(api.get("/v1/sales").await.expect(200)["data"][0]["starts_at"], long_ago);
}

#[tokio::test]
async fn one_locked_hold_does_not_stop_the_sweep() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 100).await;
    join_all((0..100).map(|n| insist(&world.api, RESERVE, unit(&format!("o-{n}"), Some("drop"), "A")))).await;
    world.age_holds(1000).await;
    let gate = Gate::after(&world, &locks::reservation("o-0")).await;

    let _workers = [0, 1].map(|_| Process::spawn(Process::command(&world.database).arg("worker")));
    until_figures(&world, "A", [100, 0, 99, 1, 0, 0]).await;
    let again = insist(&world.api, RESERVE, cart("again", "o-0", Some("drop"), &[("A", 1)]));
    gate.race(1, "rollback", again).await.expect(201);
    assert_eq!(world.state("o-0").await, "expired");
    assert_eq!(world.events("reservation.expired").await.len(), 100);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn without_workers_an_overdue_hold_is_in_nobodys_way() {
    let world = World::without_workers().await;
    for sku in ["plain", "left", "right", "adjusted"] {
        world.stock(sku, 1).await;
    }
    for name in ["stock", "limit", "other", "ended", "sql"] {
        world.sale(name, name, if name == "limit" { 2 } else { 1 }).await;
    }
    world.stock("spare", 1).await;
    put_sale(&world, "other", json!({"items": [{"sku": "spare", "quantity": 1}]})).await.expect(200);
    let renew = async |id: &str, buyer: &str, sale: Option<&str>, sku: &str| {
        world.reserve(id, buyer, sale, sku, 1).await.expect(201);
        world.age_holds(1000).await;
    };

    // Each hold is overdue at once, and has what the next one needs.
    renew("a-1", "u", None, "plain").await;
    renew("a-2", "v", None, "plain").await;
    renew("b-1", "u", Some("stock"), "stock").await;
    renew("b-2", "v", Some("stock"), "stock").await;
    renew("c-1", "u", Some("limit"), "limit").await;
    renew("c-2", "u", Some("limit"), "limit").await;
    renew("d-1", "u", Some("other"), "other").await;
    renew("d-2", "u", Some("other"), "spare").await;
    renew("e-1", "u", Some("ended"), "ended").await;
    pass(&world, "ended", "ends_at").await;
    renew("e-2", "v", None, "ended").await;
    world.api.post(RESERVE, cart("f-1", "u", None, &[("left", 1), ("right", 1)])).await.expect(201);
    world.age_holds(1000).await;
    renew("f-2", "v", None, "right").await;
    renew("g-1", "u", Some("sql"), "sql").await;
    assert_eq!(world.sql.call("reserve('g-2', 'u', 'sql', sale => 'sql')").await["outcome"], "ok");
    renew("h-1", "u", None, "adjusted").await;
    world.api.post_once("/v1/items/adjusted/adjustments", json!({"delta": -1})).await.expect(200);

    // A deadline that passes after the payment frees nothing.
    world.reserve("paid", "u", None, "left", 1).await.expect(201);
    world.confirm("paid", None).await.expect(200);
    world.age_holds(1000).await;
    world.reserve("none", "v", None, "left", 1).await.refused(409, "sold_out");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn the_largest_holds_expire_together() {
    let world = World::without_workers().await;
    world.api.put("/v1/items/A", json!({})).await.expect(201);
    for location in ["x", "y", "z"] {
        world.api.put(&format!("/v1/locations/{location}"), json!({})).await.expect(201);
        let adjustment = json!({"delta": 1_000_000_000, "location": location});
        world.api.post_once("/v1/items/A/adjustments", adjustment).await.expect(200);
        world.reserve(location, "u", None, "A", 1_000_000_000).await.expect(201);
    }
    world.age_holds(1000).await;
    world.sql.run("call earmark.maintain()").await;
    assert_eq!(world.figures("A").await, [3_000_000_000, 3_000_000_000, 0, 0, 0, 0]);
    world.assert_audit_clean().await;
}
