//! An amendment meets the rules that a new reservation does, and SQL callers get the fields that HTTP gives.

use serde_json::{Value, json};

use super::{amend, stock_at};
use crate::flash_sale::steps::{RESERVE, put_sale, steer, unit};
use crate::support::World;

#[tokio::test]
async fn a_change_of_location_takes_no_fresh_units_from_what_is_closed() {
    let world = World::without_workers().await;
    world.stock("A", 5).await;
    stock_at(&world, "A", "depot", 5).await;
    put_sale(&world, "drop", json!({"items": [{"sku": "A", "quantity": 10}], "limit_per_buyer": 2})).await.expect(201);
    let mut body = unit("o", Some("drop"), "A");
    body["lines"] = json!([{"sku": "A", "quantity": 2, "location": "main"}]);
    world.api.post(RESERVE, body).await.expect(201);
    let elsewhere = json!([{"sku": "A", "quantity": 1, "location": "depot"}]);

    steer(&world, "drop", "pause").await.expect(200);
    amend(&world, "o", elsewhere.clone()).await.refused(409, "sale_paused");
    // An open sale would place this at the depot, which comes first.
    assert_eq!(amend(&world, "o", json!([{"sku": "A"}])).await.expect(200)["lines"][0]["location"], "main");
    steer(&world, "drop", "resume").await.expect(200);
    world.api.put("/v1/items/A", json!({"stopped": true})).await.expect(200);
    amend(&world, "o", elsewhere.clone()).await.refused(409, "sale_paused");
    world.api.put("/v1/items/A", json!({"stopped": false})).await.expect(200);
    amend(&world, "o", elsewhere).await.expect(200);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn an_amendment_names_the_identity_whose_limit_it_would_pass() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 9).await;
    put_sale(&world, "drop", json!({"limit_per_buyer": 2})).await.expect(200);
    for id in ["a", "b"] {
        world.sql.call(&format!("reserve('{id}', '{id}', 'A', sale => 'drop', identities => '{{card}}')")).await;
    }
    let lines = json!([{"sku": "A", "quantity": 2}]);
    let over_http = amend(&world, "a", lines.clone()).await.refused(409, "limit_reached");
    for refusal in [over_http, world.sql.call(&format!("amend('a', '{lines}')")).await] {
        assert_eq!((&refusal["identity"], &refusal["reservations"]), (&json!("card"), &json!(["b"])));
    }
}

#[tokio::test]
async fn a_refusal_has_the_same_fields_in_sql() {
    let world = World::without_workers().await;
    for (sale, terms) in [
        ("full", json!({"mode": "draw", "draws_at": "2100-01-01T00:00:00Z", "max_waiting": 1})),
        ("waitlist", json!({"max_waiting": 1})),
        ("later", json!({"starts_at": "2100-01-01T00:00:00Z"})),
    ] {
        world.sale(sale, "A", 1).await;
        put_sale(&world, sale, terms).await.expect(200);
    }
    for (id, sale) in [("a", "full"), ("b", "waitlist"), ("c", "waitlist")] {
        let call =
            format!("reserve('{id}', '{id}', 'A', sale => '{sale}', waitlist => true, identities => '{{{id}}}')");
        assert_eq!(world.sql.call(&call).await["outcome"], "ok");
    }
    world.sql.call("block_buyer('bot')").await;
    world.sql.run("set timezone = 'UTC'").await;

    for (buyer, sale, identity, field) in [
        ("u", "full", "new", "line_full"),
        ("u", "waitlist", "new", "line_full"),
        ("u", "later", "new", "starts_at"),
        ("u", "full", "a", "identity"),
        ("bot", "full", "new", "buyer_blocked"),
    ] {
        let lines = json!([{"sku": "A"}]);
        let body = json!({"id": "o", "buyer": buyer, "sale": sale, "lines": lines, "waitlist": true, "identities": [identity]});
        let mut problem = world.api.post(RESERVE, body).await.body;
        let call =
            format!("reserve('o', '{buyer}', 'A', sale => '{sale}', waitlist => true, identities => '{{{identity}}}')");
        let row: Value = serde_json::from_str(&world.sql.call(&call).await.to_string().replace("+00:00", "Z")).unwrap();
        assert!(!problem[field].is_null(), "{problem}");
        assert_eq!(row["outcome"], problem["code"].take());
        let fields = problem.as_object().unwrap().iter();
        for (name, value) in fields.filter(|(name, _)| !["type", "title", "status", "code"].contains(&name.as_str())) {
            assert_eq!(row[name], *value, "{name} of {row}");
        }
    }
}
