//! Kits, and carts that mix a sale with ordinary stock.

use serde_json::json;

use super::{console, go};
use crate::support::World;

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn one_is_made_up_put_on_sale_and_refunded_from_a_mixed_cart() {
    let world = World::new().await;
    world.stock("SHOE", 10).await;
    world.stock("LACES", 9).await;
    world.api.put("/v1/items/SET", json!({})).await.expect(201);
    let browser = console(&world, "items/SET").await;
    browser.press("Make it a kit").await;
    browser.fill("SKU", "SHOE").await;
    browser.press("Add a component").await;
    browser.fill("SKU", "LACES").await;
    browser.fill("Units", "2").await;
    browser.press("Save").await;
    browser.see("body:not(:has(dialog)) .tiles", "Can be made 4").await;
    browser.see("[aria-label=Components] tbody", "LACES 2 SHOE 1").await;
    assert_eq!(browser.text(".heading .actions > *").await, "Edit components Edit Put on sale Release holds Delete");

    browser.press("Put on sale").await;
    browser.fill("Name", "drop").await;
    browser.run("for (const units of document.querySelectorAll('.line [type=number]')) units.value = 4", &[]).await;
    browser.press("More about this item").await;
    browser.control("Sold only in kits").await.click().await.unwrap();
    browser.press("More about this kit").await;
    browser.fill("Its metadata", r#"{"price": "99.00"}"#).await;
    browser.press("Create the sale").await;
    browser.see("[aria-label=Kits] tbody", r#"SET {"price":"99.00"} 2 × LACES, 1 × SHOE 2"#).await;
    browser.see("[aria-label=Items] tbody", "SHOE Only in kits").await;

    let lines = json!([{"sku": "SET", "sale": "drop"}, {"sku": "SET"}]);
    world.api.post("/v1/reservations", json!({"id": "cart", "buyer": "ann", "lines": lines})).await.expect(201);
    world.confirm("cart", None).await.expect(200);
    browser.press("See reservations").await;
    browser.press("cart").await;
    browser.see("[aria-label=Cart]", r#"SET Kit of 2 × LACES at main, 1 × SHOE at main {"price":"99.00"} drop"#).await;
    browser.press("Refund").await;
    browser.fill("Units of SET at main, from drop", "1").await;
    browser.press("Refund it").await;
    browser.see(".timeline", "Refunded").await;
    browser.see("[aria-label=Cart]", "drop 1 0 1 0").await;
    browser.see("[aria-label=Cart]", "Ordinary stock 1 0 0 0").await;

    go(&browser, "edit-sale/drop").await;
    browser.press("Remove").await;
    browser.press("Save").await;
    browser.see("[aria-label=Changes]", "Kits: SET → none").await;
    go(&browser, "items").await;
    browser.see("tbody", "SET Kit 1 SHOE").await;
    browser.assert_no_faults().await;
    world.assert_audit_clean().await;
}
