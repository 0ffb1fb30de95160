//! What is done with an order once it is paid, and how its page tells of it.

use chrono::{TimeDelta, Utc};
use serde_json::json;

use super::{SKU, console, done, encoded, go, lose_next_answer};
use crate::support::World;

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn it_is_exchanged_shipped_and_returned_and_its_limit_restored() {
    let world = World::new().await;
    world.sale("drop", "S-42", 2).await;
    world.stock(&encoded(SKU), 2).await;
    world.api.put("/v1/sales/drop", json!({"items": [{"sku": SKU, "quantity": 1}]})).await.expect(200);
    world.api.put("/v1/locations/paris", json!({})).await.expect(201);
    world.reserve("o-1", "ann", Some("drop"), "S-42", 1).await.expect(201);
    world.confirm("o-1", Some("pay-1")).await.expect(200);

    let browser = console(&world, "reservations/o-1").await;
    browser.see(".facts", "Paid").await;
    browser.press("Exchange").await;
    browser.fill("SKU", "typo").await;
    browser.press("Exchange them").await;
    browser.see("dialog .entry [role=alert]", "typo").await;
    browser.fill("SKU", SKU).await;
    lose_next_answer(&browser).await;
    browser.press("Exchange them").await;
    done(&browser, "The units are exchanged").await;
    browser.see(".timeline li:last-child", "−1 × S-42").await;
    browser.see(".timeline li:last-child", &format!("+1 × {SKU}")).await;
    browser.see("[aria-label=Cart] tbody tr:only-child", &format!("{SKU} at main drop 1")).await;

    browser.press("Ship").await;
    browser.see("dialog", "Total: 1 of 1 unit").await;
    browser.press("Ship them").await;
    browser.see(".timeline", &format!("Shipped 1 × {SKU} From main")).await;
    assert_eq!(browser.text(".heading .actions").await, "Return");

    browser.press("Return").await;
    browser.press("Choose all").await;
    browser.control("Came back to").await.select_by_label("paris").await.unwrap();
    browser.press("Record the return").await;
    browser.see(".timeline", &format!("Returned 1 × {SKU} 1 unit restocked at paris")).await;

    world.reserve("o-2", "ann", Some("drop"), "S-42", 1).await.refused(409, "limit_reached");
    browser.press("Restore limit").await;
    browser.press("Restore the limit").await;
    browser.see(".timeline li:last-child", "Limit restored").await;
    world.reserve("o-2", "ann", Some("drop"), "S-42", 1).await.expect(201);
    browser.assert_no_faults().await;
    world.assert_audit_clean().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_refund_starts_at_nothing_and_the_timeline_says_where_units_went() {
    let world = World::new().await;
    world.stock("A", 10).await;
    world.stock("B", 10).await;
    let lines = json!([{"sku": "A", "quantity": 3}, {"sku": "B", "quantity": 2}]);
    world.api.post("/v1/reservations", json!({"id": "o-1", "buyer": "ann", "lines": lines})).await.expect(201);
    world.confirm("o-1", None).await.expect(200);

    let browser = console(&world, "reservations/o-1").await;
    browser.press("Refund").await;
    browser.see("dialog", "Total: 0 of 5 units").await;
    browser.press("Refund it").await;
    browser.see("dialog [role=alert]", "Choose at least one unit").await;
    browser.fill("Units of A at main", "2").await;
    browser.fill("Units of B at main", "1").await;
    browser.see("dialog", "Total: 3 of 5 units").await;
    browser.press("Refund it").await;
    browser.see(".timeline", "Refunded 2 × A, 1 × B 3 units restocked at main").await;

    browser.press("Refund").await;
    browser.fill("Units of A at main", "1").await;
    browser.control("Put the units back on sale").await.click().await.unwrap();
    browser.press("Refund it").await;
    browser.see(".timeline", "Refunded 1 × A 1 unit not restocked").await;
    assert_eq!(world.figures("A").await[..2], [9, 9]);

    world.api.post_once("/v1/reservations/o-1/fulfillments", json!({})).await.expect(200);
    browser.press("Return").await;
    browser.fill("Units of B at main", "1").await;
    browser.control("Put the units back in stock").await.click().await.unwrap();
    browser.press("Record the return").await;
    browser.see(".timeline", "Returned 1 × B 1 unit not restocked").await;
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn its_page_tells_of_an_extension_a_risk_and_who_released_it() {
    let world = World::new().await;
    world.sale("drop", "A", 1).await;
    world.api.put("/v1/sales/drop", json!({"mode": "queue"})).await.expect(200);
    for id in ["first", "waiter"] {
        assert!(world.reserve(id, id, Some("drop"), "A", 1).await.status < 300);
    }
    let key = world.sql.call("create_key('checkout', 'support')").await["data"]["key"].take();
    let support = world.api.with_key(key.as_str().unwrap());
    support.post("/v1/reservations/waiter/release", json!({"reason": "rang to cancel"})).await.expect(200);
    let browser = console(&world, "reservations/waiter").await;
    browser.see(".timeline li:last-child", "Released rang to cancel").await;
    browser.see(".timeline li:last-child", "by support").await;

    go(&browser, "reservations/first").await;
    browser.see(".heading .badge", "Held").await;
    support
        .post("/v1/reservations/first/extend", json!({"expires_at": Utc::now() + TimeDelta::hours(2)}))
        .await
        .expect(200);
    browser.see(".timeline", "by support Expires unless paid").await;
    browser.see(".timeline", "Extended Until").await;

    world.api.post_once("/v1/items/A/counts", json!({"on_hand": 0})).await.expect(200);
    browser.see(".notice.bad", "At risk. A shortfall leaves it without 1 × A at main.").await;
    world.stock("A", 1).await;
    browser.see("main:not(:has(.notice.bad:not(:empty))) h1", "first").await;
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn an_exchange_in_a_mixed_cart_takes_from_where_the_given_up_units_came() {
    let world = World::new().await;
    crate::flash_sale::steps::open_sale(&world, "drop", &["S-42", "S-43"], 2, json!({})).await;
    tokio::join!(world.stock("CAP", 1), world.stock("S-43", 1));
    let lines = json!([{"sku": "CAP"}, {"sku": "S-42", "sale": "drop"}]);
    world
        .api
        .post("/v1/reservations", json!({"id": "o-1", "buyer": "ann", "lines": lines, "confirm": true}))
        .await
        .expect(201);

    let browser = console(&world, "reservations/o-1").await;
    browser.press("Exchange").await;
    browser.see("dialog", "Total: 0 of 2").await;
    let give_up = "const input = document.querySelectorAll('dialog input[type=number]')[1];
                   input.value = 1; input.dispatchEvent(new Event('input', {bubbles: true}))";
    browser.client.execute(give_up, Vec::new()).await.unwrap();
    browser.fill("SKU", "S-43").await;
    browser.press("Exchange them").await;
    done(&browser, "The units are exchanged").await;
    let line = world.api.get("/v1/reservations/o-1").await.expect(200)["lines"][1].take();
    assert_eq!([&line["sku"], &line["sale"]], ["S-43", "drop"]);
}
