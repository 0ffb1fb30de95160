//! A token reaches its own buyer's reservations in its own sale, and nothing else.

use futures_util::future::join_all;
use serde_json::json;

use super::*;
use crate::support::eventually;
use crate::support::internals::stubs;

async fn ids(api: &Api, query: &str) -> Vec<String> {
    let list = api.get(&format!("{RESERVE}{query}")).await.expect(200);
    list["data"].as_array().unwrap().iter().map(|reservation| text(&reservation["id"])).collect()
}

#[tokio::test]
async fn a_buyer_reserves_reads_lists_and_releases() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 5).await;
    let ann = browser(&world.api, "ann", "drop").await;
    assert_eq!(ann.get("/v1/sales/drop").await.expect(200)["state"], "open");

    let held = ann.post(RESERVE, cart("o")).await.expect(201);
    let path = format!("{RESERVE}/{}", text(&held["id"]));
    let renewed = world.api.with_key(&Signer::of(&world.api).await.sign(&claims("ann", "drop")));
    let again = renewed.post(RESERVE, with(with(cart("o"), "buyer", json!("ann")), "sale", json!("drop"))).await;
    assert!(again.replayed() && again.body == held);
    assert_eq!(ann.get(&path).await.expect(200), held);
    assert_eq!(ann.get(RESERVE).await.expect(200)["data"], json!([held]));
    ann.post(RESERVE, cart("second")).await.refused(409, "limit_reached");

    ann.post(&format!("{path}/release"), json!({"reason": "x"})).await.refused(403, "forbidden");
    assert_eq!(ann.post(&format!("{path}/release"), json!({})).await.expect(200)["state"], "released");
    assert!(ann.post(&format!("{path}/release"), json!({})).await.replayed());

    // What the backend reserves for the buyer is the buyer's too.
    world.reserve("order-1", "ann", Some("drop"), "A", 1).await.expect(201);
    ann.get("/v1/reservations/order-1").await.expect(200);
    world.confirm("order-1", None).await.expect(200);
    ann.post("/v1/reservations/order-1/release", json!({})).await.refused(409, "wrong_state");
    assert_eq!(ids(&ann, "?state=confirmed").await, ["order-1"]);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn another_buyers_sales_or_shops_reservation_reads_as_missing() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 5).await;
    world.sale("later", "A", 5).await;
    world.stock("A", 1).await;
    let others = [
        browser(&world.api, "bo", "drop").await,
        browser(&world.api, "ann", "later").await,
        browser(&other_shop(&world).await, "ann", "drop").await,
    ];
    let answers = async || {
        let mut answers = Vec::new();
        for (other, id) in others.iter().flat_map(|other| [(other, "%22é"), (other, "plain")]) {
            answers.push(other.get(&format!("{RESERVE}/{id}")).await.refused(404, "not_found"));
            answers.push(other.get(&format!("{RESERVE}/{id}/stream")).await.refused(404, "not_found"));
            answers.push(other.post(&format!("{RESERVE}/{id}/release"), json!({})).await.refused(404, "not_found"));
        }
        answers
    };
    let while_missing = answers().await;
    world.reserve("\"é", "ann", Some("drop"), "A", 1).await.expect(201);
    world.reserve("plain", "ann", None, "A", 1).await.expect(201);
    world.confirm("plain", Some("pay-1")).await.expect(200);
    assert_eq!(answers().await, while_missing);
    assert_eq!(world.state("%22é").await, "held");

    for other in &others {
        for query in ["", "?state=held", "?payment=pay-1"] {
            assert_eq!(ids(other, query).await, [""; 0]);
        }
    }
    for path in
        ["/v1/reservations?buyer=ann", "/v1/reservations?sale=later", "/v1/sales/later", "/v1/sales/later/challenge"]
    {
        others[0].get(path).await.refused(403, "forbidden");
    }
}

#[tokio::test]
async fn a_browser_chooses_nothing_but_its_cart() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 5).await;
    let ann = browser(&world.api, "ann", "drop").await;
    for (field, value) in [
        ("buyer", json!("bo")),
        ("sale", json!("later")),
        ("hold_seconds", json!(60)),
        ("identities", json!(["card-1"])),
        ("metadata", json!({"price": 0})),
        ("lines", json!([{"sku": "A", "location": "main"}])),
    ] {
        ann.post(RESERVE, with(cart("o"), field, value)).await.refused(403, "forbidden");
    }
    let long = json!(vec![json!({"sku": "A"}); 101]);
    ann.post(RESERVE, with(cart("o"), "lines", long)).await.refused(400, "invalid_request");
    assert_eq!(world.figures("A").await, [5, 0, 5, 0, 0, 0]);
    assert_eq!(ann.post(RESERVE, with(cart("o"), "sale", json!(null))).await.expect(201)["sale"], "drop");
}

#[tokio::test]
async fn a_browser_cannot_read_past_the_cache() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 5).await;
    let ann = browser(&world.api, "ann", "drop").await;
    // Two fresh reads would always differ, since the sale changes between them.
    let mut seconds = 0;
    eventually("a read is answered from the cache", async || {
        seconds += 1;
        let before = ann.get("/v1/sales/drop").await.expect(200);
        assert_eq!(world.sql.call(&format!("put_sale('drop', hold_seconds => {seconds})")).await["outcome"], "ok");
        let after = ann.get("/v1/sales/%64rop?&").await.expect(200);
        (before == after).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_browser_that_hangs_up_costs_no_database_connection() {
    let world = World::without_workers().await;
    let ann = browser(&world.api, "ann", "drop").await;
    stubs::slow_down(&world.sql, stubs::ACCESS_CHECK, 0.5).await;
    let sessions = async |filter: &str| {
        let query = "select pid from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()";
        world.sql.rows(&format!("{query} and strpos(query, 'find_reservations') > 0 and {filter}")).await
    };
    let reading = tokio::select! {
        () = async { loop { ann.get(RESERVE).await; } } => unreachable!(),
        found = eventually("a read is under way", async || sessions("wait_event = 'PgSleep'").await.pop()) => found,
    };
    let its = format!("pid = {}", reading["pid"]);
    eventually("the read ends", async || {
        sessions(&format!("{its} and state = 'active'")).await.is_empty().then_some(())
    })
    .await;
    world.api.get("/readyz").await.expect(200);
    assert_eq!(world.sql.value(&format!("select count(*) from pg_stat_activity where {its}")).await, 1);
}

#[tokio::test]
async fn a_browsers_id_meets_nobody_elses() {
    let world = World::without_workers().await;
    for sale in ["drop", "later"] {
        world.sale(sale, "A", 20).await;
        world.api.put(&format!("/v1/sales/{sale}"), json!({"limit_per_buyer": null})).await.expect(200);
    }
    let bare = json!({"lines": [{"sku": "A"}]});
    let mut taken: Vec<String> = Vec::new();
    for (buyer, sale) in [("ann", "drop"), ("bo", "drop"), ("ann", "later")] {
        let api = browser(&world.api, buyer, sale).await;
        let anothers = taken.first().map_or("none yet", String::as_str).to_owned();
        for reply in [
            api.post(RESERVE, cart("order-1")).await,
            api.post(RESERVE, cart(&anothers)).await,
            api.post_keyed(RESERVE, "key-1", bare.clone()).await,
        ] {
            assert!(!reply.replayed());
            taken.push(text(&reply.expect(201)["id"]));
        }
        assert!(api.post_keyed(RESERVE, "key-1", bare.clone()).await.replayed());
    }
    assert!(!world.reserve("order-1", "cy", Some("drop"), "A", 1).await.replayed());
    let named = with(with(bare, "buyer", json!("cy")), "sale", json!("drop"));
    world.api.post_keyed(RESERVE, "key-1", named).await.expect(201);
    assert_eq!(ids(&world.api, "").await.len(), 11);
}

#[tokio::test]
async fn a_crowd_of_tokens_shares_batches_and_each_releases_only_its_own() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 40).await;
    let signers = [Signer::of(&world.api).await, Signer::of(&world.api).await];
    let crowd: Vec<Api> =
        (0..40).map(|n| world.api.with_key(&signers[n % 2].sign(&claims(&n.to_string(), "drop")))).collect();
    let held = join_all(crowd.iter().map(|buyer| buyer.post(RESERVE, cart("o")))).await;
    let held: Vec<String> = held.into_iter().map(|reply| text(&reply.expect(201)["id"])).collect();

    // Each odd buyer tries its neighbour's, in the same batches.
    let paths: Vec<String> = (0..40).map(|n| format!("{RESERVE}/{}/release", held[n - n % 2])).collect();
    let replies = join_all(crowd.iter().zip(&paths).map(|(buyer, path)| buyer.post(path, json!({})))).await;
    for (n, reply) in replies.into_iter().enumerate() {
        match n % 2 {
            0 => assert_eq!(reply.expect(200)["id"], held[n]),
            _ => drop(reply.refused(404, "not_found")),
        }
    }
    assert_eq!(world.figures("A").await, [40, 0, 20, 20, 0, 0]);
    // A lane belongs to an actor.
    let actors = "select distinct actor from earmark.ledger where held <> 0";
    assert_eq!(world.sql.value(actors).await, "buyer-token");
    world.assert_audit_clean().await;
}
