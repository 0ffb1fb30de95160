//! A sale of several sizes.

use serde_json::json;

use super::{SALE, SKU, Shop};

const CHOSEN: &str = "label:has(:checked)";

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_reload_keeps_the_size() {
    let shop = Shop::open(json!({})).await;
    shop.add_sizes(&["LARGE", "SMALL"]).await;
    shop.choose("SMALL").await;
    shop.browser.client.refresh().await.unwrap();
    shop.ready("Reserve").await;
    assert_eq!(shop.browser.text(CHOSEN).await, "SMALL");
    shop.hold().await;
    assert_eq!(shop.browser.text("#item").await, "SMALL");
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn one_size_that_is_gone_is_not_the_whole_sale() {
    let shop = Shop::open(json!({})).await;
    let Shop { world, browser, .. } = &shop;
    shop.add_sizes(&["LARGE"]).await;
    shop.choose("LARGE").await;
    world.reserve("rival", "rival", Some(SALE), "LARGE", 1).await.expect(201);
    shop.skip_waits(6, "heading.textContent === 'Your choice is in other carts'").await;
    world.confirm("rival", None).await.expect(200);
    shop.skip_waits(6, "heading.textContent === 'Your choice is sold out'").await;
    browser.see("#text", "choose another").await;
    assert_eq!(browser.text(CHOSEN).await, "LARGE sold out");
    shop.sell_to("other", SKU).await;
    shop.skip_waits(6, "heading.textContent === 'Sold out'").await;
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_withdrawn_item_is_not_offered_nor_a_kit_of_it() {
    let shop = Shop::open(json!({})).await;
    let Shop { world, browser, .. } = &shop;
    let withdraw = async |sku: &str| shop.change_sale(json!({"items": [{"sku": sku, "withdrawn": true}]})).await;
    shop.add_sizes(&["LARGE", "SMALL"]).await;
    world.api.put("/v1/items/BOXED", json!({"components": [{"sku": "LARGE"}]})).await.expect(201);
    shop.change_sale(json!({"kits": ["BOXED"]})).await;
    browser.see("#items", "BOXED").await;
    shop.choose("LARGE").await;
    withdraw("LARGE").await;
    browser.see("#notice", "no longer on offer").await;
    assert_eq!(browser.text("#items").await, format!("Choose one {SKU} SMALL"));

    world.reserve("rival", "rival", Some(SALE), "SMALL", 1).await.expect(201);
    shop.choose("SMALL").await;
    shop.look_again().await;
    shop.press("Join the waitlist").await;
    browser.see("h2", "You are next").await;
    withdraw("SMALL").await;
    browser.see("#notice", "taken off sale").await;

    // A hold outlasts the withdrawal.
    shop.hold().await;
    withdraw(SKU).await;
    shop.skip_waits(6, "stock.hidden").await;
    assert_eq!(browser.text("#item").await, SKU);
    shop.press("Let it go").await;
    browser.see("h2", "Not available").await;
    assert_eq!(browser.text("button").await, "");
    browser.assert_no_faults().await;
}
