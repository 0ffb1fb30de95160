//! A draw that is put off, and one that is lost.

use chrono::{TimeDelta, Utc};
use serde_json::json;

use super::{SALE, SKU, Shop, encoded};

impl Shop {
    async fn enter_a_draw(&self) {
        self.change_sale(json!({"mode": "draw", "draws_at": Utc::now() + TimeDelta::hours(2)})).await;
        self.press("Enter the draw").await;
        self.browser.see("h2", "You have entered the draw").await;
    }
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_paused_draw_promises_no_time() {
    let shop = Shop::open(json!({})).await;
    let Shop { world, browser, .. } = &shop;
    shop.enter_a_draw().await;
    let sale = format!("/v1/sales/{}", encoded(SALE));
    world.api.post(&format!("{sale}/pause"), json!({})).await.expect(200);
    shop.skip_waits(6, "heading.textContent === 'The draw is on hold' && figure.hidden").await;
    // The page is drawn anew at a time past `draws_at`.
    shop.record_headings().await;
    shop.run("aheadMs += 3 * 3_600_000; dispatchEvent(new Event('hashchange')); aheadMs -= 3 * 3_600_000").await;
    assert_eq!(shop.run("return headings").await, json!([]));
    world.api.post(&format!("{sale}/resume"), json!({})).await.expect(200);
    shop.change_sale(json!({"draws_at": "2000-01-01T00:00:00Z"})).await;
    browser.see("h2", "held for you").await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_loser_is_told_so_and_keeps_the_id_of_the_entry() {
    let shop = Shop::open(json!({})).await;
    let Shop { world, browser, .. } = &shop;
    // The only unit is held already, so the entry loses whatever the seed is.
    world.reserve("rival", "rival", Some(SALE), SKU, 1).await.expect(201);
    shop.enter_a_draw().await;
    let entry = shop.latest_id().await;
    shop.change_sale(json!({"draws_at": "2000-01-01T00:00:00Z"})).await;
    shop.skip_waits(6, "heading.textContent === 'You were not drawn'").await;
    browser.see("#figure", "Your place 1").await;

    world.confirm("rival", None).await.expect(200);
    browser.see("#text", "Sold out").await;
    browser.client.refresh().await.unwrap();
    browser.see("h2", "You were not drawn").await;
    browser.see("#reference", &entry).await;

    // A later place in the queue is no entry.
    shop.change_sale(json!({"wait_for_refunds": true})).await;
    shop.press("Join the queue").await;
    browser.see("h2", "You are next").await;
    browser.press("How to check the draw").await;
    browser.see("#draw", &format!("Your entry’s id {entry}")).await;
    shop.assert_names_stayed_text(SALE).await;
}
