//! A sale's figures over time.

use serde_json::{Value, json};

use super::{list, rows_read_by};
use crate::support::World;
use crate::support::internals::filler;

/// `[available, held, sold]`
fn figures(point: &Value) -> [i64; 3] {
    ["available", "held", "sold"].map(|figure| point[figure].as_i64().unwrap())
}

#[tokio::test]
async fn whole_or_in_part_it_has_the_figures_of_each_moment() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 10).await;
    world.sale("other", "A", 4).await;
    world.stock("B", 5).await;
    let steps = [
        ("reserve('a', 'a', 'A', sale => 'drop')", [9, 1, 0]),
        ("reserve('x', 'x', 'A', sale => 'other')", [9, 1, 0]),
        ("confirm('a')", [9, 0, 1]),
        ("fulfill('f', 'a')", [9, 0, 1]),
        (r#"put_sale('drop', '[{"sku": "B", "quantity": 5}]')"#, [14, 0, 1]),
        ("reserve('b', 'b', 'B', sale => 'drop')", [13, 1, 1]),
        ("release('b')", [14, 0, 1]),
        ("reserve('c', 'c', 'B', sale => 'drop')", [13, 1, 1]),
        ("confirm('c')", [13, 0, 2]),
        ("refund('r', 'c', restock => false)", [13, 0, 1]),
        ("count('k', 'B', 1)", [10, 0, 1]),
    ];
    let mut moments = Vec::new();
    for (call, expected) in steps {
        assert_eq!(world.sql.call(call).await["outcome"], "ok", "{call}");
        let points = list(&world.api, "/v1/sales/drop/history?points=7").await;
        assert_eq!((points.len(), figures(&points[0]), figures(&points[6])), (7, [10, 0, 0], expected), "{call}");
        moments.push(points[6].clone());
    }

    // The end hands the free units back, and the history stops just before.
    let ended_at = world.api.post("/v1/sales/drop/end", json!({})).await.expect(200)["ended_at"].take();
    let end = json!({"at": ended_at, "available": 10, "held": 0, "sold": 1});
    for moment in moments {
        let since = moment["at"].as_str().unwrap().to_owned();
        assert_eq!(list(&world.api, &format!("/v1/sales/drop/history?points=2&until={since}")).await[1], moment);
        assert_eq!(
            list(&world.api, &format!("/v1/sales/drop/history?points=2&since={since}")).await,
            [moment, end.clone()]
        );
    }
    let whole = list(&world.api, "/v1/sales/drop/history").await;
    assert_eq!((whole.len(), &whole[119]), (120, &end));
    assert_eq!(list(&world.api, "/v1/sales/drop/history?since=2001-01-01T00:00:00Z").await, whole);
    assert_eq!(list(&world.api, "/v1/sales/drop/history?since=2999-01-01T00:00:00Z").await, [end]);
    let in_sql = world.sql.rows("select * from earmark.sale_history('drop')").await;
    assert!(in_sql.iter().map(figures).eq(whole.iter().map(figures)));
}

#[tokio::test]
async fn a_sale_has_none_of_the_figures_of_a_deleted_one_of_its_name() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 3).await;
    let before = list(&world.api, "/v1/sales/drop/history").await.pop().unwrap();
    world.sql.run("select earmark.end_sale('drop')").await;
    assert_eq!(world.sql.call("delete_sale('drop')").await["outcome"], "ok");
    world.sale("drop", "A", 2).await;
    let points = list(&world.api, &format!("/v1/sales/drop/history?until={}", before["at"].as_str().unwrap())).await;
    assert_eq!(points.iter().map(figures).collect::<Vec<_>>(), [[0, 0, 0]]);
}

#[tokio::test]
async fn a_sale_that_has_not_opened_has_one_point_and_bad_input_is_refused() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 3).await;
    world.api.put("/v1/sales/drop", json!({"starts_at": "2999-01-01T00:00:00Z"})).await.expect(200);
    assert_eq!(list(&world.api, "/v1/sales/drop/history").await.iter().map(figures).collect::<Vec<_>>(), [[3, 0, 0]]);
    world.api.get("/v1/sales/none/history").await.refused(404, "not_found");
    for query in [
        "points=1",
        "points=1001",
        "since=yesterday",
        "since=0001-01-01T00:00:00Z",
        "since=2002-01-01T00:00:00Z&until=2001-01-01T00:00:00Z",
    ] {
        world.api.get(&format!("/v1/sales/drop/history?{query}")).await.refused(400, "invalid_request");
    }
}

#[tokio::test]
async fn a_poll_and_a_page_of_the_ledger_read_only_the_newest_rows() {
    let before = r#"select earmark.put_item('A'), earmark.adjust('k', 'A', 9), earmark.put_sale('drop', '[{"sku": "A", "quantity": 9}]')"#;

    let polls = "select earmark.sale_history('drop', since => clock_timestamp());
                 select earmark.explain('A', newest_first => true, max_rows => 10)";
    let read = rows_read_by(polls, before, &filler::ledger_entries(5000)).await;
    assert!((10..100).contains(&read), "{read} rows were read");
}
