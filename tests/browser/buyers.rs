//! What is stored about a buyer, and erasing it.

use serde_json::{Value, json};

use super::{SKU, console, done};
use crate::support::World;

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn one_is_read_saved_and_erased_once_nothing_is_open() {
    let world = World::new().await;
    world.stock("A", 5).await;
    let buyer = SKU;
    let order = json!({
        "id": "o-1", "buyer": buyer, "identities": ["card:9f2c"], "lines": [{"sku": "A"}], "metadata": {"street": "Elm"}
    });
    world.api.post("/v1/reservations", order).await.expect(201);
    world.confirm("o-1", None).await.expect(200);

    let browser = console(&world, "reservations/o-1").await;
    browser.press(buyer).await;
    browser.see(".facts", "Reservations 1 Identities card:9f2c").await;
    browser.press("Download their data").await;
    let saved: Value = serde_json::from_str(&browser.download("buyer.json").await).unwrap();
    assert_eq!(saved["reservations"][0]["metadata"], json!({"street": "Elm"}));

    browser.press("Erase").await;
    browser.press("Erase the buyer").await;
    browser.see("dialog [role=alert]", "cannot be erased yet").await;
    world.api.post_once("/v1/reservations/o-1/fulfillments", json!({})).await.expect(200);
    browser.press("Erase the buyer").await;
    done(&browser, "The buyer is erased from 1 reservation").await;
    browser.see("tbody tr:only-child", "Confirmed erased-").await;
    assert_eq!(world.api.get("/v1/reservations/o-1").await.expect(200)["metadata"], Value::Null);

    browser.fill("Id, buyer or payment", buyer).await;
    browser.press("Find").await;
    browser.press("See what is stored about a buyer of this name").await;
    browser.see("main", "Nothing is stored").await;
    browser.assert_no_faults().await;
}
