//! Finding reservations, and taking them back.

use chrono::{TimeDelta, Utc};
use fantoccini::key::Key;
use serde_json::json;

use super::{MARKUP, SKU, console, encoded};
use crate::support::World;

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn one_is_found_by_id_buyer_or_payment_then_released_or_refunded() {
    let world = World::new().await;
    world.stock(&encoded(SKU), 10).await;
    let (paid, buyer) = ("#1/../<u>", "ann+<b>@example.com");
    let metadata = json!({MARKUP: MARKUP, "erp": 9_007_199_254_740_993_u64});
    let order = json!({"id": paid, "buyer": buyer, "lines": [{"sku": SKU, "quantity": 3}], "metadata": metadata});
    world.api.post("/v1/reservations", order).await.expect(201);
    world.confirm(&encoded(paid), Some("pay&1")).await.expect(200);
    world.reserve("cart", buyer, None, SKU, 1).await.expect(201);
    world.reserve("other", "bo", None, SKU, 1).await.expect(201);

    let browser = console(&world, "reservations").await;
    browser.see("tbody td:first-child a", &format!("other cart {paid}")).await;
    let find = async |text: &str| {
        browser.fill("Id, buyer or payment", text).await;
        browser.key(Key::Enter).await;
    };
    find("nobody").await;
    browser.see("main", "No reservation matches").await;
    find("other").await;
    browser.see("tbody tr:only-child", "other").await;
    find(buyer).await;
    browser.see("tbody tr:first-child:nth-last-child(2)", "cart").await;

    browser.press("cart").await;
    browser.press("Release").await;
    browser.fill("Reason (optional)", MARKUP).await;
    assert_eq!(world.state("cart").await, "held");
    browser.press("Release it").await;
    browser.see(".timeline", &format!("Released 1 × {SKU} {MARKUP}")).await;
    assert_eq!(world.state("cart").await, "released");

    browser.client.back().await.unwrap();
    browser.see("tbody tr:first-child:nth-last-child(2)", "Released").await;
    find("pay&1").await;
    browser.see("tbody tr:only-child", paid).await;
    browser.press(paid).await;
    browser.see("[aria-label=Metadata]", &format!(r#""{MARKUP}": "{MARKUP}""#)).await;
    browser.see("[aria-label=Metadata]", "9007199254740993").await;
    browser.press("Refund").await;
    browser.fill(&format!("Units of {SKU} at main"), "2").await;
    browser.press("Refund it").await;
    browser.see(".timeline", &format!("Refunded 2 × {SKU}")).await;
    assert_eq!(world.figures(&encoded(SKU)).await, [10, 8, 0, 1, 1, 0]);
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_paced_waiter_has_an_estimated_wait() {
    let world = World::new().await;
    world.sale("drop", "A", 1).await;
    let terms = json!({"mode": "draw", "draws_at": Utc::now() + TimeDelta::hours(3), "admit_per_second": 1});
    world.api.put("/v1/sales/drop", terms).await.expect(200);
    world.reserve("a", "ann", Some("drop"), "A", 1).await.expect(202);
    let browser = console(&world, "reservations/a").await;
    browser.see(".facts", "Estimated wait About 3 hours").await;
    browser.assert_no_faults().await;
}
