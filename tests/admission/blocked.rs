//! A blocked buyer gets no units by any way in, and keeps what is theirs.

use serde_json::json;

use super::{amend, stock_at, unmatched};
use crate::flash_sale::steps::{RESERVE, put_sale, unit};
use crate::support::World;

async fn block(world: &World, buyer: &str) {
    world.api.put(&format!("/v1/blocked-buyers/{buyer}"), json!({})).await.expect(201);
}

#[tokio::test]
async fn a_cart_can_be_lowered_and_paid_for_but_not_raised() {
    let world = World::without_workers().await;
    world.stock("A", 10).await;
    world.reserve("o", "u", None, "A", 3).await.expect(201);
    stock_at(&world, "A", "depot", 10).await;
    block(&world, "u").await;

    for lines in [json!([{"sku": "A", "quantity": 4}]), json!([{"sku": "A", "location": "depot"}])] {
        assert_eq!(amend(&world, "o", lines.clone()).await.refused(403, "forbidden")["buyer_blocked"], true);
        assert_eq!(world.sql.call(&format!("amend('o', '{lines}')")).await["buyer_blocked"], true);
    }
    let lowered = amend(&world, "o", json!([{"sku": "A", "quantity": 2}])).await.expect(200);
    assert_eq!(lowered["lines"][0]["location"], "main");
    world.confirm("o", Some("p")).await.expect(200);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_late_payment_is_refused_and_recorded() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 5).await;
    world.reserve("o", "u", Some("drop"), "A", 1).await.expect(201);
    world.age_holds(1000).await;
    block(&world, "u").await;

    for _ in 0..2 {
        assert_eq!(world.confirm("o", Some("p")).await.refused(403, "forbidden")["buyer_blocked"], true);
    }
    assert_eq!(world.sql.call("confirm('o', 'q')").await["outcome"], "forbidden");
    assert_eq!(unmatched(&world).await, json!({"p": "forbidden", "q": "forbidden"}));
    assert_eq!(world.events("payment.unmatched").await.len(), 2);
    assert_eq!(world.figures("A").await, [5, 0, 5, 0, 0, 0]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_waiter_is_rejected_and_the_next_gets_the_unit() {
    for mode in ["instant", "queue", "draw"] {
        let world = World::without_workers().await;
        world.sale("drop", "A", 1).await;
        match mode {
            "instant" => world.reserve("first", "first", Some("drop"), "A", 1).await.expect(201),
            "queue" => put_sale(&world, "drop", json!({"mode": mode})).await.expect(200),
            _ => put_sale(&world, "drop", json!({"mode": mode, "draws_at": "2100-01-01T00:00:00Z"})).await.expect(200),
        };
        for id in ["bot-1", "bot-2", "bot-3", "honest"] {
            let mut body = unit(id, Some("drop"), "A");
            body["waitlist"] = json!(true);
            world.api.post(RESERVE, body).await.expect(202);
            if id != "honest" {
                block(&world, id).await;
            }
        }
        match mode {
            "instant" => drop(world.release("first").await.expect(200)),
            "queue" => world.sql.run("call earmark.maintain()").await,
            _ => drop(put_sale(&world, "drop", json!({"draws_at": "2001-01-01T00:00:00Z"})).await.expect(200)),
        }
        assert_eq!(world.state("honest").await, "held", "{mode}");

        // A draw may have put some of them behind the winner.
        world.release("honest").await.expect(200);
        let rejected = world.events("reservation.rejected").await;
        assert_eq!(rejected.iter().filter(|event| event["data"]["reason"] == "blocked").count(), 3, "{mode}");
        let bot = world.api.get("/v1/reservations/bot-1").await.expect(200);
        assert_eq!((&bot["state"], &bot["reason"]), (&json!("rejected"), &json!("blocked")));
        assert_eq!(world.figures("A").await, [1, 0, 1, 0, 0, 0]);
        world.assert_audit_clean().await;
    }
}
