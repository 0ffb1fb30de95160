//! The page on the smallest screen in common use.

use serde_json::json;

use super::Shop;

impl Shop {
    /// Each is whole on the screen without scrolling, and has nothing on top of it.
    async fn assert_in_sight(&self, ids: &[&str]) {
        let script = "scrollTo(0, 0);
            return arguments[0].filter(id => {
                const element = document.getElementById(id), box = element.getBoundingClientRect();
                return box.right > 375 || ![box.top + 1, box.bottom - 1].every(y =>
                    element.contains(document.elementFromPoint(box.left + box.width / 2, y)));
            })";
        assert_eq!(self.browser.run(script, &[json!(ids)]).await, json!([]), "out of sight");
    }
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn the_notice_and_the_buttons_need_no_scrolling() {
    let shop = Shop::open(json!({})).await;
    let browser = &shop.browser;
    shop.use_small_phone().await;
    shop.hold().await;
    shop.stop_timers().await;
    let place = "return primary.getBoundingClientRect().top";
    let before = shop.run(place).await;
    shop.run("window.intercept = url => url === '/shop/pay' ? Promise.resolve(Response.json({code: 'payment_failed'}, {status: 402})) : null")
        .await;
    shop.press("Pay now").await;
    browser.see("#notice", "did not go through").await;
    shop.assert_in_sight(&["heading", "figure", "notice", "primary", "secondary"]).await;
    assert_eq!(shop.run(place).await, before, "the notice moved the button");

    shop.press("Let it go").await;
    browser.see("#notice", "was released").await;
    shop.skip_waits(6, "heading.textContent === 'On sale now'").await;
    shop.assert_in_sight(&["heading", "figure", "notice", "primary"]).await;

    shop.add_sizes(&["38", "39", "40", "41", "42", "43", "44"]).await;
    shop.change_sale(json!({"code_required": true})).await;
    shop.skip_waits(6, "code.checkVisibility()").await;
    shop.press("Reserve").await;
    browser.see("#notice", "needs an access code").await;
    shop.assert_in_sight(&["heading", "code", "notice", "primary"]).await;
}
