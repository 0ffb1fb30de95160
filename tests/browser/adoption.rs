//! Orders that are brought over from another system.

use serde_json::json;

use super::console;
use crate::support::World;

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn they_are_pasted_or_chosen_then_tried_and_applied() {
    let world = World::new().await;
    world.stock("A", 2).await;
    let order = |units: i64| {
        json!({"id": "old-1", "buyer": "ann", "lines": [{"sku": "A", "quantity": units}], "state": "confirmed",
               "created_at": "2020-01-01T00:00:00Z", "metadata": {"erp": 9_007_199_254_740_993_u64}})
    };
    let browser = console(&world, "reservations").await;
    browser.press("Adopt orders").await;
    for (text, fault) in [("[", "This is not JSON"), ("{}", "Give a list"), (&json!([order(3)]).to_string(), "old-1")] {
        browser.fill("Orders", text).await;
        browser.press("Dry run").await;
        browser.see("form [role=alert]", fault).await;
    }

    let file = browser.folder.path().join("orders.json");
    std::fs::write(&file, json!({"reservations": [order(2)]}).to_string()).unwrap();
    browser.control("Drop a JSON file here, or choose one").await.send_keys(file.to_str().unwrap()).await.unwrap();
    browser.see(".tiles", "To adopt 1 Here already 0").await;
    world.api.get("/v1/reservations/old-1").await.refused(404, "not_found");
    browser.press("Apply").await;
    browser.press("Adopt them").await;
    browser.see(".tiles", "Adopted 1").await;
    browser.press("Dry run").await;
    browser.see(".tiles", "To adopt 0 Here already 1").await;

    browser.press("Reservations").await;
    browser.press("old-1").await;
    browser.see(".timeline", "Adopted 2 × A").await;
    browser.see("[aria-label=Metadata]", "9007199254740993").await;
    browser.assert_no_faults().await;
    world.assert_audit_clean().await;
}
