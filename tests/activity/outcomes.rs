//! A sale's requests by outcome.

use serde_json::json;

use super::list;
use crate::support::internals::{calls, stored};
use crate::support::{Database, Process, World, eventually};

#[tokio::test]
async fn the_counts_of_all_processes_meet_and_only_real_sales_have_any() {
    let world = World::without_workers().await;
    let (_second, other) = Process::serve(&world.database, &["--no-workers"]).await;
    world.sale("drop", "A", 2).await;
    world.stock("B", 1).await;
    assert_eq!(world.api.get("/v1/sales/drop/outcomes").await.expect(200), json!({"outcomes": []}));

    world.reserve("n", "n", Some("none"), "A", 1).await.refused(422, "unknown_sale");
    world.reserve("plain", "p", None, "B", 1).await.expect(201);
    world.reserve("a", "ann", Some("drop"), "A", 1).await.expect(201);
    world.reserve("a", "ann", Some("drop"), "A", 1).await.expect(201);
    world.reserve("a2", "ann", Some("drop"), "A", 1).await.refused(409, "limit_reached");
    for n in 0..6 {
        let request = json!({"id": n, "buyer": n, "sale": "drop", "lines": [{"sku": "A"}]});
        [&other, &world.api][n % 2].post("/v1/reservations", request).await.expect(if n == 0 { 201 } else { 409 });
    }
    // An id that is taken is refused before the sale is looked up.
    world.reserve("a", "ann", Some("none"), "A", 1).await.refused(422, "idempotency_conflict");
    let waiter = json!({"id": "w", "buyer": "w", "sale": "drop", "lines": [{"sku": "A"}], "waitlist": true});
    world.api.post("/v1/reservations", waiter).await.expect(202);
    world.reserve("last", "last", Some("drop"), "A", 1).await.refused(409, "sold_out");

    let expected = [("sold_out", 6), ("held", 2), ("limit_reached", 1), ("queued", 1), ("replayed", 1)]
        .map(|(code, requests)| json!({"code": code, "requests": requests}));
    eventually("the counts are saved", async || {
        (list(&other, "/v1/sales/drop/outcomes").await == expected).then_some(())
    })
    .await;
    assert_eq!(world.sql.rows("select * from earmark.sale_outcomes('drop')").await, expected);
    assert_eq!(stored::count(&world.sql, stored::SALE_OUTCOMES).await, 5);
    world.api.get("/v1/sales/none/outcomes").await.refused(404, "not_found");
}

#[tokio::test]
async fn counts_that_arrive_while_their_shop_is_dropped_leave_nothing_behind() {
    let database = Database::new().await;
    let (dropping, saving) = (database.session().await, database.session().await);
    dropping.call("put_item('A')").await;
    dropping.call(r#"put_sale('drop', '[{"sku": "A", "quantity": 0}]')"#).await;
    dropping.run(&format!("begin; {}", calls::drop_shop("default"))).await;
    saving.run(&calls::count_outcome("default", "drop", "sold_out")).await;
    dropping.run("commit").await;
    assert_eq!(stored::count(&saving, stored::SALE_OUTCOMES).await, 0);
}
