//! What a sale has sold.

use serde_json::{Value, json};

use super::{buy, exchange, fields, listed, refused_for, step};
use crate::flash_sale::steps::{RESERVE, amend, cart, open_sale, steer};
use crate::support::World;
use crate::support::internals::clock;

const FIGURES: [&str; 10] = [
    "held",
    "expired",
    "released",
    "confirmed",
    "confirmed_late",
    "fulfilled",
    "refunded",
    "returned",
    "exchanged_in",
    "exchanged_out",
];

fn figures(row: &Value) -> [i64; 10] {
    FIGURES.map(|figure| row[figure].as_i64().unwrap())
}

/// Most of it happens after the end. Ordinary orders for the same items lie between.
async fn play(world: &World) {
    open_sale(world, "drop", &["A", "B"], 30, json!({"limit_per_buyer": null})).await;
    world.stock("A", 10).await;
    for (id, units) in [("lapsed", 1), ("lapsed-and-released", 2), ("late", 3)] {
        world.api.post(RESERVE, cart(id, id, Some("drop"), &[("A", units)])).await.expect(201);
    }
    world.age_holds(3600).await;
    world.sql.run("call earmark.maintain()").await;
    world.release("lapsed-and-released").await.expect(200);
    world.reserve("lowered", "u", Some("drop"), "A", 5).await.expect(201);
    amend(world, "lowered", json!([{"sku": "A", "quantity": 4}])).await.expect(200);
    buy(world, "paid", "v", Some("drop"), &[("A", 8)]).await;
    buy(world, "ordinary", "v", None, &[("A", 2)]).await;
    exchange(world, "paid", "A", "B").await.expect(200);

    steer(world, "drop", "end").await.expect(200);
    world.confirm("late", Some("late")).await.expect(200);
    world.confirm("lowered", None).await.expect(200);
    let of_a = |units: i64| json!([{"sku": "A", "quantity": units}]);
    step(world, "paid", "fulfillments", json!({"lines": of_a(5)})).await.expect(200);
    step(world, "ordinary", "fulfillments", json!({})).await.expect(200);
    step(world, "paid", "refunds", json!({"lines": of_a(2), "restock": false})).await.expect(200);
    step(world, "paid", "returns", json!({"lines": of_a(1)})).await.expect(200);
    step(world, "paid", "returns", json!({"lines": of_a(2), "restock": false})).await.expect(200);
}

#[tokio::test]
async fn it_agrees_with_the_orders_and_the_sales_figures() {
    let world = World::without_workers().await;
    play(&world).await;
    let rows = world.api.get("/v1/sales/drop/report").await.expect(200)["data"].take();
    assert_eq!(
        [figures(&rows[0]), figures(&rows[1])],
        [[19, 6, 1, 15, 3, 5, 2, 3, 0, 1], [0, 0, 0, 0, 0, 0, 0, 0, 1, 0]]
    );

    let sale = world.api.get("/v1/sales/drop").await.expect(200);
    for (row, item) in rows.as_array().unwrap().iter().zip(sale["items"].as_array().unwrap()) {
        let [held, expired, released, confirmed, late, fulfilled, refunded, returned, gained, given] = figures(row);
        assert_eq!(
            [&item["held"], &item["sold"]],
            [held - expired - released - confirmed + late, confirmed - refunded + gained - given]
        );
        let of_orders = format!(
            "select array[sum(quantity), sum(fulfilled), sum(refunded), sum(returned)] from earmark.reservations,
                 jsonb_to_recordset(lines) l (sku text, quantity int, fulfilled int, refunded int, returned int)
             where sale = 'drop' and state = 'confirmed' and sku = '{}'",
            item["sku"].as_str().unwrap()
        );
        assert_eq!(
            world.sql.value(&of_orders).await,
            json!([confirmed + gained - given, fulfilled, refunded, returned])
        );
    }
    let view = "select array[sum(expired), sum(returned)] from earmark.sale_report where sale = 'drop'";
    assert_eq!(world.sql.value(view).await, json!([6, 3]));
    for by in ["hour", "item,hour"] {
        let confirmed = listed(&world, &format!("/v1/sales/drop/report?by={by}"), "confirmed").await;
        assert_eq!(confirmed.iter().filter_map(Value::as_i64).sum::<i64>(), 15, "{by}");
    }
    refused_for(world.api.get("/v1/sales/drop/report?by=day").await, "invalid_request", "item, hour");
    world.api.get("/v1/sales/none/report").await.refused(404, "not_found");

    let ledger =
        "select array_agg(kind order by at) from earmark.ledger where sale = 'drop' and kind in ('fulfill', 'return')";
    assert_eq!(world.sql.value(ledger).await, json!(["fulfill", "return", "return"]));
    let history = world.api.get("/v1/sales/drop/history").await.expect(200);
    let last = history["points"].as_array().unwrap().last().unwrap();
    assert_eq!([&last["available"], &last["held"], &last["sold"]], [0, 0, 13]);
}

#[tokio::test]
async fn what_was_booked_after_the_clock_went_back_is_in_every_report() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 2).await;
    world.reserve("o", "u", Some("drop"), "A", 1).await.expect(201);
    clock::age(&world.sql, clock::SALES, "-10 minutes").await;
    clock::age(&world.sql, clock::RESERVATIONS, "-10 minutes").await;
    world.confirm("o", None).await.expect(200);
    world.sql.call("count('k', 'A', 0)").await;

    let reported = json!({
        "confirmed": listed(&world, "/v1/sales/drop/report", "confirmed").await,
        "sold": fields(&world.api.get("/v1/sales/drop/history").await.expect(200)["points"], "sold").pop(),
        "entries": listed(&world, "/v1/reservations/o/ledger", "kind").await,
        "at risk": listed(&world, "/v1/items/A/at-risk", "id").await,
    });
    assert_eq!(reported, json!({"confirmed": [1], "sold": 1, "entries": ["hold", "confirm"], "at risk": ["o"]}));
}

#[tokio::test]
async fn an_order_amended_before_and_after_the_clock_went_back_is_at_risk_once() {
    let world = World::without_workers().await;
    world.stock("A", 6).await;
    for id in ["older", "amended"] {
        world.reserve(id, id, None, "A", 2).await.expect(201);
    }
    amend(&world, "amended", json!([{"sku": "A", "quantity": 3}])).await.expect(200);
    clock::age(&world.sql, clock::RESERVATION_CHANGES, "10 minutes").await;
    world.sql.call("count('k', 'A', 0)").await;
    assert_eq!(listed(&world, "/v1/items/A/at-risk", "id").await, ["amended", "older"]);
}

#[tokio::test]
async fn its_csv_keeps_a_sku_as_text() {
    let world = World::without_workers().await;
    world.sale("drop", "=1+1", 2).await;
    let read = async |request: reqwest::RequestBuilder| request.send().await.unwrap().text().await.unwrap();
    let get = |query: &str| world.api.request(reqwest::Method::GET, &format!("/v1/sales/drop/report{query}"));
    let file = read(get("?format=csv")).await;
    let lines: Vec<&str> = file.trim_start_matches('\u{FEFF}').lines().collect();
    assert_eq!(lines, [&format!("sku,{}", FIGURES.join(",")), "'=1+1,0,0,0,0,0,0,0,0,0,0"]);
    assert_eq!(read(get("").header("accept", "text/csv")).await, file);
    refused_for(world.api.get("/v1/sales/drop/report?format=pdf").await, "invalid_request", "json or csv");
}
