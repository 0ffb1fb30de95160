//! Items and their stock.

use serde_json::json;

use super::{MARKUP, SKU, console, done, encoded, go, lose_next_answer};
use crate::support::World;

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn an_empty_shop_gets_an_item_which_is_adjusted_counted_and_found() {
    let world = World::new().await;
    let on_hand = async || world.figures(&encoded(SKU)).await[0];
    let browser = console(&world, "").await;
    browser.see("main", "Your first sale, in three steps").await;
    browser.press("Add an item").await;
    browser.fill("SKU", SKU).await;
    browser.fill("Name (optional)", MARKUP).await;
    browser.fill("Units on hand (optional)", "5").await;
    browser.press("Add the item").await;
    browser.see(".heading", &format!("{SKU} {MARKUP}")).await;

    browser.press("Adjust").await;
    browser.fill("Change", "-9").await;
    browser.press("Adjust").await;
    browser.see("dialog [role=alert]", "available").await;
    browser.fill("Change", "4").await;
    browser.fill("Reason (optional)", MARKUP).await;
    lose_next_answer(&browser).await;
    let send_thrice = "let sent = 0;
        const real = fetch;
        window.fetch = (...request) => (sent++, real(...request));
        for (let i = 0; i < 3; i++) document.querySelector('dialog form').requestSubmit();
        return sent;";
    assert_eq!(browser.run(send_thrice, &[]).await, 1);
    browser.see("body:not(:has(dialog)) .tiles", "On hand 9").await;
    browser.see("[aria-label=Ledger] tbody tr:first-child", &format!("Adjusted {MARKUP} +4 on hand")).await;
    assert_eq!(on_hand().await, 9);

    world.reserve("o-1", "ann", None, SKU, 3).await.expect(201);
    browser.see(".tiles", "Held 3").await;
    browser.press("Count").await;
    browser.fill("Units on the shelf", "1").await;
    browser.see("dialog", "short by 2 units").await;
    world.stock(&encoded(SKU), 1).await;
    browser.press("Record the count").await;
    browser.see("dialog [role=alert]", "The stock has changed").await;
    browser.press("Record the count").await;
    browser.see("[aria-label='Orders without units'] tbody", "o-1 Held ann main 2").await;
    assert_eq!(on_hand().await, 1);

    world.stock("OTHER", 1).await;
    browser.press("Items").await;
    browser.see("tbody", "OTHER").await;
    browser.fill("Search", "</SCRIPT>").await;
    browser.see("tbody tr:only-child", SKU).await;

    go(&browser, "items/..").await;
    browser.see("main [role=alert]", "cannot put the name").await;
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_count_warns_of_what_it_takes_and_a_shortfall_names_its_location() {
    let world = World::new().await;
    world.stock("A", 100).await;
    world.api.put("/v1/locations/paris", json!({})).await.expect(201);
    world.api.post_once("/v1/items/A/adjustments", json!({"delta": 10, "location": "paris"})).await.expect(200);
    let items = json!([{"sku": "A", "quantity": 6, "location": "paris"}]);
    world.api.put("/v1/sales/drop", json!({"items": items, "limit_per_buyer": 2})).await.expect(201);
    world.reserve("o-1", "ann", Some("drop"), "A", 2).await.expect(201);

    let browser = console(&world, "items/A").await;
    browser.press("Count").await;
    browser.control("Location").await.select_by_label("paris").await.unwrap();
    browser.fill("Units on the shelf", "6").await;
    assert_eq!(browser.text("dialog .notice").await, "");
    browser.fill("Units on the shelf", "5").await;
    browser.see("dialog", "This takes 1 unit out of sales.").await;
    browser.fill("Units on the shelf", "1").await;
    browser.see("dialog", "This takes 4 units out of sales and leaves orders short by 1 unit.").await;
    browser.press("Record the count").await;
    browser.see(".heading", "Short by 1 at paris").await;
    assert_eq!(world.api.get("/v1/sales/drop").await.expect(200)["items"][0]["available"], 0);
    go(&browser, "attention").await;
    browser.see("[aria-label=Shortfalls] tbody tr:only-child", "A paris 1 2 1").await;
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn an_items_orders_are_listed_and_its_holds_released() {
    let world = World::new().await;
    world.stock(&encoded(SKU), 5).await;
    world.stock("B", 5).await;
    for (id, sku) in [("paid", SKU), ("cart", SKU), ("other", "B")] {
        world.reserve(id, id, None, sku, 1).await.expect(201);
    }
    world.confirm("paid", None).await.expect(200);

    let browser = console(&world, &format!("items/{}", encoded(SKU))).await;
    browser.press("Release holds").await;
    browser.fill("Reason (optional)", "recalled").await;
    lose_next_answer(&browser).await;
    browser.press("Release them").await;
    done(&browser, "Released 1 reservation.").await;
    browser.press("See reservations").await;
    browser.see("tbody tr:first-child:nth-last-child(2)", "Released cart").await;
    browser.see("tbody tr:last-child", "Confirmed paid").await;
    assert_eq!(world.state("other").await, "held");
    browser.assert_no_faults().await;
}
