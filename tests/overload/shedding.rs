//! A lane that has fallen behind refuses new reserves, and that touches nobody else.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::proxy::{HELD_UP, Proxy};
use crate::observing::new_key;
use crate::observing::scrape::Scrape;
use crate::support::{Reply, World, eventually};

const SHED: &str = r#"earmark_shed_requests_total{shop="default",kind="reserve"}"#;

async fn bulky(world: &World, id: &str, sale: Option<&str>) -> Reply {
    let lines: Value = (0..1000).map(|_| json!({"sku": "A"})).collect();
    world.api.post("/v1/reservations", json!({"id": id, "buyer": id, "sale": sale, "lines": lines})).await
}

/// Carts that are together more than two batches of work.
async fn heavy_carts(world: &World, sale: Option<&str>) -> Vec<Reply> {
    join_all((0..3).map(async |n| bulky(world, &format!("cart-{n}"), sale).await)).await
}

#[tokio::test]
async fn a_batch_that_hangs_holds_up_no_other_sale_of_its_lane() {
    let (world, proxy) = Proxy::world(&["--no-workers"]).await;
    world.sale("drop", "A", 5).await;
    world.sale("other", "B", 5).await;
    let meanwhile = async {
        proxy.until_holding(1).await;
        world.reserve("other", "u", Some("other"), "B", 1).await.expect(201);
        proxy.let_through();
    };
    tokio::join!(world.reserve(HELD_UP, "first", Some("drop"), "A", 1), meanwhile).0.expect(201);
}

#[tokio::test]
async fn a_lane_that_is_behind_sheds_its_own_reserves_and_nothing_else() {
    let (world, proxy) = Proxy::world(&["--no-workers"]).await;
    world.sale("drop", "A", 10_000).await;
    world.api.put("/v1/sales/drop", json!({"limit_per_buyer": 1000})).await.expect(200);
    world.sale("other", "A", 5).await;
    world.stock("A", 5).await;
    for id in ["pays", "leaves"] {
        world.reserve(id, id, Some("drop"), "A", 1).await.expect(201);
    }
    world.sql.call("create_shop('neighbour')").await;
    let (neighbour, _) = new_key(&world, "checkout", "neighbour").await;

    let backlog = async {
        proxy.until_holding(1).await;
        heavy_carts(&world, Some("drop")).await
    };
    let meanwhile = async {
        proxy.until_holding(1).await;
        let try_one = async || {
            let reserve = bulky(&world, "early", Some("drop"));
            timeout(Duration::from_millis(300), reserve).await.ok()
        };
        let shed = eventually("a reserve is answered while the lane stands still", try_one).await;
        assert_eq!(shed.headers["retry-after"], "1");
        assert_eq!(shed.refused(503, "busy")["detail"], "too many requests are waiting; try again");

        world.confirm("pays", None).await.expect(200);
        world.release("leaves").await.expect(200);
        assert_eq!(world.state("pays").await, "confirmed");
        world.reserve("other", "u", Some("other"), "A", 1).await.expect(201);
        world.reserve("small", "small", Some("drop"), "A", 1).await.expect(201);
        world.reserve("ordinary", "u", None, "A", 1).await.expect(201);
        let same_names = json!({"id": "o", "buyer": "u", "sale": "drop", "lines": [{"sku": "A"}]});
        neighbour.post("/v1/reservations", same_names).await.refused(422, "unknown_sale");
        bulky(&world, "late", Some("drop")).await.refused(503, "busy");
        assert!(Scrape::of(&world.api).await.value(SHED) >= Some(2.0));
        proxy.let_through();
    };
    let (first, ..) = tokio::join!(bulky(&world, HELD_UP, Some("drop")), backlog, meanwhile);
    first.expect(201);

    let again = bulky(&world, "late", Some("drop")).await;
    assert_eq!((again.status, again.replayed()), (201, false));
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn those_who_wait_for_a_stuck_item_get_nobody_shed() {
    let world = World::without_workers().await;
    world.stock("A", 5000).await;
    world.stock("B", 100_000).await;
    let locker = world.database.session().await;
    locker.run("begin; select earmark.reserve('open', 'u', 'A')").await;

    let others = async {
        for n in 0.. {
            world.reserve(&format!("b-{n}"), "u", None, "B", 1).await.expect(201);
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::select! {
        stuck = heavy_carts(&world, None) => for reply in stuck {
            assert!(reply.refused(503, "busy")["detail"].as_str().unwrap().contains("holds a lock"));
        },
        () = others => unreachable!(),
    }
    assert_eq!(Scrape::of(&world.api).await.value(SHED), Some(0.0));
}
