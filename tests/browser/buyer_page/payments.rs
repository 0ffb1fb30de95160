//! Paying, and what becomes of an order afterwards.

use serde_json::json;

use super::{SKU, Shop};

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn nothing_is_paid_twice_while_the_payment_page_loads() {
    let shop = Shop::open(json!({})).await;
    shop.hold().await;
    shop.run(
        "window.payments = 0;
         navigation.onnavigate = () => window.hasLeft = true;
         window.intercept = url => url === '/shop/pay' && ++payments
            ? Promise.resolve(Response.json({redirect: '/shop/checkout'})) : null",
    )
    .await;
    shop.press("Pay now").await;
    shop.wait_until("window.hasLeft").await;
    shop.browser.see("button[aria-disabled=true]", "Opening the payment page").await;
    assert_eq!(shop.run("primary.click(); return payments").await, 1);

    // The page may never load, or the buyer may come back from it to this one as it was.
    shop.press("Stay on this page").await;
    shop.press("Pay now").await;
    shop.browser.see("button[aria-disabled=true]", "Opening the payment page").await;
    shop.run("dispatchEvent(new PageTransitionEvent('pageshow', {persisted: true}))").await;
    shop.ready("Pay now").await;
    shop.browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_payment_in_flight_past_the_deadline_is_awaited() {
    let shop = Shop::open(json!({})).await;
    let Shop { world, browser, .. } = &shop;
    shop.hold().await;
    shop.run(
        "window.intercept = (url, send) => url === '/shop/pay'
            ? new Promise(resolve => window.arrive = () => resolve(send())) : null",
    )
    .await;
    shop.press("Pay now").await;
    shop.wait_until("window.arrive").await;
    shop.record_headings().await;
    world.age_holds(1000).await;
    shop.look_again().await;
    browser.see("h2", "Waiting for your payment").await;
    shop.run("arrive()").await;
    browser.see("h2", "It is yours").await;
    assert_eq!(shop.run("return headings").await, json!(["Waiting for your payment", "It is yours"]));
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_payment_is_retried_soon_however_long_the_outage() {
    let shop = Shop::open(json!({})).await;
    shop.hold().await;
    shop.stop_timers().await;
    shop.run("window.tries = 0; window.intercept = url => url === '/shop/pay' && ++tries ? Promise.reject(new TypeError()) : null")
        .await;
    shop.press("Pay now").await;
    shop.skip_waits(2, "tries > 8").await;
    shop.browser.see("#notice", "cannot reach the shop").await;

    // It does not wait at all once the device says that the network is back.
    shop.run("window.intercept = null; dispatchEvent(new Event('online'))").await;
    shop.browser.see("h2", "It is yours").await;
    assert_eq!(shop.browser.text("#notice").await, "");
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_payment_whose_answer_hangs_is_seen_to_have_arrived() {
    let shop = Shop::open(json!({})).await;
    shop.hold().await;
    shop.run("window.intercept = (url, send) => url === '/shop/pay' ? send().then(() => new Promise(() => {})) : null")
        .await;
    shop.press("Pay now").await;
    shop.skip_waits(6, "heading.textContent === 'It is yours'").await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn an_order_is_shown_as_it_is_after_an_exchange_a_refund_or_a_return() {
    let shop = Shop::open(json!({})).await;
    let Shop { world, browser, .. } = &shop;
    let order = format!("/v1/reservations/{}", shop.hold().await);
    shop.press("Pay now").await;
    browser.see("h2", "It is yours").await;

    shop.add_sizes(&["LARGE"]).await;
    let swap = json!({"from": [{"sku": SKU}], "to": [{"sku": "LARGE"}]});
    world.api.post_once(&format!("{order}/exchanges"), swap).await.expect(200);
    shop.skip_waits(6, "item.textContent === 'LARGE'").await;
    assert_eq!(browser.text("h2").await, "It is yours");

    world.api.post_once(&format!("{order}/refunds"), json!({"restock": true, "restore_limit": true})).await.expect(200);
    shop.skip_waits(6, "heading.textContent === 'Your order was refunded'").await;
    browser.client.refresh().await.unwrap();
    browser.see("h2", "Your order was refunded").await;

    let order = format!("/v1/reservations/{}", shop.hold().await);
    shop.press("Pay now").await;
    browser.see("h2", "It is yours").await;
    for (step, body) in [("fulfillments", json!({})), ("returns", json!({"restock": true}))] {
        world.api.post_once(&format!("{order}/{step}"), body).await.expect(200);
    }
    shop.look_again().await;
    browser.see("h2", "Your order was returned").await;
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_payment_for_a_hold_that_was_released_meanwhile_is_said_to_have_bought_nothing() {
    let shop = Shop::open(json!({})).await;
    shop.hold().await;
    shop.run(
        "window.intercept = url => url === '/shop/pay'
            ? Promise.resolve(Response.json({status: 409, code: 'wrong_state'}, {status: 409})) : null",
    )
    .await;
    shop.press("Pay now").await;
    shop.browser.see("#notice", "If you were charged").await;
}
