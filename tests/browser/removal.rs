//! Deleting what was made by mistake.

use serde_json::json;

use super::{MARKUP, SKU, console, done, encoded, go, lose_next_answer};
use crate::support::World;

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_sale_an_item_and_a_location_go_once_nothing_needs_them() {
    let world = World::new().await;
    let item = format!("/v1/items/{}", encoded(SKU));
    let browser = console(&world, "items").await;
    browser.press("Locations").await;
    browser.press("New location").await;
    browser.fill("Name", MARKUP).await;
    browser.fill("Priority", "5").await;
    browser.press("Save").await;
    browser.see("tbody", &format!("{MARKUP} 5")).await;
    browser.press("New location").await;
    browser.fill("Name", MARKUP).await;
    browser.press("Save").await;
    browser.see("dialog", "has that name already").await;
    browser.press("Cancel").await;
    world.api.put(&item, json!({})).await.expect(201);
    world.api.post_once(&format!("{item}/adjustments"), json!({"delta": 3, "location": MARKUP})).await.expect(200);
    world.api.put("/v1/sales/drop", json!({"items": [{"sku": SKU, "quantity": 3}]})).await.expect(201);
    browser.press(&format!("Delete {MARKUP}")).await;
    browser.press("Delete the location").await;
    browser.see("dialog [role=alert]", "has units or open orders there").await;

    go(&browser, "sales/drop").await;
    browser.press("Delete").await;
    lose_next_answer(&browser).await;
    browser.press("Delete the sale").await;
    done(&browser, "The sale is deleted").await;
    browser.see("h1", "Sales").await;
    world.api.get("/v1/sales/drop").await.refused(404, "not_found");

    go(&browser, &format!("items/{}", encoded(SKU))).await;
    browser.press("Delete").await;
    browser.press("Delete the item").await;
    browser.see("dialog [role=alert]", "count them to 0 first").await;
    world.api.post_once(&format!("{item}/counts"), json!({"on_hand": 0, "location": MARKUP})).await.expect(200);
    browser.press("Delete the item").await;
    browser.see("main", "There are no items yet").await;

    browser.press("Locations").await;
    browser.press(&format!("Delete {MARKUP}")).await;
    browser.press("Delete the location").await;
    browser.see("tbody tr:only-child", "main").await;
    browser.assert_no_faults().await;
    world.assert_audit_clean().await;
}
