//! How a sale came out.

use chrono::Utc;
use fantoccini::Locator;
use serde_json::json;

use super::{console, encoded};
use crate::support::World;

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn the_report_is_shown_and_saved() {
    let world = World::new().await;
    let sku = "=1+1";
    world.stock(&encoded(sku), 5).await;
    world.api.put("/v1/sales/drop", json!({"items": [{"sku": sku, "quantity": 5}]})).await.expect(201);
    for id in ["shipped", "refunded", "gone"] {
        world.reserve(id, id, Some("drop"), sku, 1).await.expect(201);
    }
    world.release("gone").await.expect(200);
    world.api.post("/v1/sales/drop/end", json!({})).await.expect(200);
    for (id, step) in [("shipped", "fulfillments"), ("refunded", "refunds")] {
        world.confirm(id, None).await.expect(200);
        world.api.post_once(&format!("/v1/reservations/{id}/{step}"), json!({})).await.expect(200);
    }

    let browser = console(&world, "sales/drop").await;
    browser.press("Report").await;
    browser.see("table", "Item Held Expired Released Paid Shipped Refunded Returned =1+1 3 0 1 2 1 1 0").await;
    browser.press("Download as CSV").await;
    let file = browser.download("drop-report.csv").await;
    assert!(file.starts_with("\u{feff}\"sku\",\"held\",\"expired\""), "{file}");
    assert_eq!(file.lines().nth(1), Some(r#""'=1+1",3,0,1,2,0,1,1,0,0,0"#));

    browser.client.find(Locator::Css("header select")).await.unwrap().select_by_label("By hour").await.unwrap();
    browser.see("table", "Hour from").await;
    browser.see("tbody", ":00:00").await;
    browser.see(".tiles", "Paid 2").await;
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_draw_shows_its_order_and_who_won() {
    let world = World::new().await;
    world.sale("drop", "A", 1).await;
    world.api.put("/v1/sales/drop", json!({"mode": "draw", "draws_at": "2099-01-01T00:00:00Z"})).await.expect(200);
    for id in ["a", "b", "c", "d", "e"] {
        world.reserve(id, &format!("buyer-{id}"), Some("drop"), "A", 1).await.expect(202);
    }
    let browser = console(&world, "sales/drop").await;
    browser.press("How the draw came out").await;
    browser.see("main", "The draw is still to come").await;

    world.api.put("/v1/sales/drop", json!({"draws_at": Utc::now()})).await.expect(200);
    let drawn = world.api.get("/v1/sales/drop/draw").await.expect(200);
    let order: Vec<_> = drawn["data"].as_array().unwrap().iter().map(|entry| entry["id"].as_str().unwrap()).collect();
    world.confirm(order[0], None).await.expect(200);
    browser.press("Read again").await;
    browser.see(".tiles", "Took part 5 Paid 1 20% Turned away: sold out 4 80%").await;
    assert_eq!(browser.text("[aria-label='Drawn order'] td:nth-child(2)").await, order.join(" "));
    browser.press("Download as CSV").await;
    let winner = format!(r#"1,"{0}","buyer-{0}","A","Paid""#, order[0]);
    assert_eq!(browser.download("drop-order.csv").await.lines().nth(1), Some(&*winner));
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_queue_shows_who_was_served_in_the_order_of_arrival() {
    let world = World::new().await;
    world.sale("drop", "A", 1).await;
    world.api.put("/v1/sales/drop", json!({"mode": "queue"})).await.expect(200);
    for id in ["z", "y", "x"] {
        assert!(world.reserve(id, id, Some("drop"), "A", 1).await.status < 300);
    }
    world.release("z").await.expect(200);
    let browser = console(&world, "sales/drop").await;
    browser.see(".tiles", "Held 1").await;
    browser.press("How the queue came out").await;
    browser.see("tbody", "1 z z A Released 2 y y A Awaiting payment 3 x x A Waiting").await;
    browser.assert_no_faults().await;
}
