//! Until it is resumed, a shop frees nothing that may have been paid for in the lost history.

use serde_json::json;

use crate::flash_sale::steps::{RESERVE, pass, put_sale};
use crate::support::World;

#[tokio::test]
async fn no_hold_expires_before_its_payment_can_be_sent_again() {
    let world = World::without_workers().await;
    world.stock("A", 3).await;
    for id in ["paid", "amended", "abandoned"] {
        world.reserve(id, id, None, "A", 1).await.expect(201);
    }
    let stale = json!({"payment": "pay-2", "expected_version": 9});
    world.api.post("/v1/reservations/amended/confirm", stale).await.refused(409, "stale_version");
    let waiter = json!({"id": "waiter", "buyer": "w", "lines": [{"sku": "A"}], "waitlist": true});
    world.api.post(RESERVE, waiter).await.expect(202);
    world.age_holds(86_400).await;
    world.sql.call("declare_restore()").await;

    world.sql.run("call earmark.maintain()").await;
    world.reserve("new", "new", None, "A", 1).await.refused(409, "sold_out");
    assert_eq!(world.sql.call("reserve('new', 'new', 'A')").await["outcome"], "sold_out");
    world.api.post_once("/v1/items/A/counts", json!({"on_hand": 3})).await.expect(200);
    assert_eq!(world.api.get("/v1/health").await.expect(200)["overdue_holds"], 0);
    let on_time = json!({"payment": "pay-1", "allow_late": false});
    world.api.post("/v1/reservations/paid/confirm", on_time).await.expect(200);
    world.confirm("amended", Some("pay-2")).await.expect(200);
    assert_eq!([world.state("abandoned").await, world.state("waiter").await], ["held", "queued"]);

    world.sql.run("select earmark.resume_after_restore()").await;
    world.sql.run("call earmark.maintain()").await;
    assert_eq!([world.state("abandoned").await, world.state("waiter").await], ["expired", "held"]);
    assert!(world.events("payment.unmatched").await.is_empty());
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_sale_whose_end_has_passed_keeps_its_units_and_can_take_its_lost_orders() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 3).await;
    world.reserve("late", "late", Some("drop"), "A", 1).await.expect(201);
    world.age_holds(86_400).await;
    world.sql.run("call earmark.maintain()").await;
    pass(&world, "drop", "ends_at").await;
    world.sql.call("declare_restore()").await;

    world.sql.run("call earmark.maintain()").await;
    world.reserve("new", "new", None, "A", 1).await.refused(409, "sold_out");
    world.confirm("late", Some("pay-1")).await.expect(200);
    assert_eq!(put_sale(&world, "drop", json!({"ends_at": null})).await.expect(200)["state"], "paused");
    world.sql.call("resume_sale('drop')").await;
    world.reserve("lost", "lost", Some("drop"), "A", 1).await.expect(201);
    world.confirm("lost", Some("pay-2")).await.expect(200);
    world.sql.run("select earmark.end_sale('drop'), earmark.resume_after_restore()").await;
    assert_eq!(world.figures("A").await, [3, 1, 0, 0, 2, 0]);
    world.assert_audit_clean().await;
}
