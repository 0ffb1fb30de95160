//! The list of sales.

use serde_json::json;

use super::{console, set_value};
use crate::support::World;

const NAMES: &str = "tbody td:first-child a";

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn running_ones_come_first_and_a_day_is_in_order() {
    let world = World::new().await;
    world.stock("A", 1).await;
    let items = json!([{"sku": "A", "quantity": 0}]);
    for number in 0..55 {
        world.api.put(&format!("/v1/sales/old-{number}"), json!({"items": items})).await.expect(201);
        world.api.post(&format!("/v1/sales/old-{number}/end"), json!({})).await.expect(200);
    }
    // In Tokyo the first two are on one day, and the third is on the next.
    for (sale, hour) in [("morning", "01T23"), ("evening", "02T10"), ("after", "02T15")] {
        let [starts_at, ends_at] = ["00", "30"].map(|minute| format!("2099-01-{hour}:{minute}:00Z"));
        let terms = json!({"items": items, "starts_at": starts_at, "ends_at": ends_at});
        world.api.put(&format!("/v1/sales/{sale}"), terms).await.expect(201);
    }
    let running = json!({"items": items, "mode": "queue", "ends_at": "2098-01-01T00:00:00Z"});
    world.api.put("/v1/sales/running", running).await.expect(201);

    let browser = console(&world, "sales").await;
    browser.see(NAMES, "running morning evening after old-0").await;
    browser.see("tbody tr:first-child", "running Queue Open").await;
    browser.press("Show more").await;
    browser.see("tbody tr:nth-child(59):last-child", "old-54").await;

    set_value(&browser, "Day", "2099-01-02").await;
    browser.see("tbody tr:nth-child(2):last-child", "evening").await;
    assert_eq!(browser.text(NAMES).await, "morning evening");
    browser.press("Next day").await;
    browser.see("tbody tr:only-child", "after").await;
    browser.client.refresh().await.unwrap();
    browser.see("tbody tr:only-child", "after").await;
    for _ in 0..2 {
        browser.press("Previous day").await;
    }
    browser.see("main", "No sale matches").await;

    browser.press("All days").await;
    browser.fill("Search", "NING").await;
    browser.see("tbody tr:nth-child(3):last-child", "evening").await;
    browser.control("State").await.select_by_label("Open").await.unwrap();
    browser.see("tbody tr:only-child", "running").await;
    browser.assert_no_faults().await;
}
