//! How the page learns what has happened elsewhere, and drops what is no longer news.

use serde_json::json;

use super::{BUYER, SALE, SKU, Shop, encoded};

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_turn_is_seen_though_the_stream_is_silent_and_the_tab_hidden() {
    let shop = Shop::open(json!({"mode": "queue", "hold_seconds": 3000})).await;
    let Shop { world, browser, .. } = &shop;
    for id in ["first", "second"] {
        world.reserve(id, id, Some(SALE), SKU, 1).await.expect(202);
    }
    // The stream's first message arrives, and no other.
    shop.run(
        "window.intercept = (url, send) => !url.endsWith('/stream') ? null : send().then(async ({body}) => {
            const {value} = await body.getReader().read();
            window.isStreaming = true;
            return new Response(new ReadableStream({start: stream => stream.enqueue(value)}));
         })",
    )
    .await;
    shop.stop_timers().await;
    shop.press("Join the queue").await;
    shop.wait_until("window.isStreaming").await;
    world.release("second").await.expect(200);
    shop.skip_waits(6, "heading.textContent === 'You are next'").await;

    shop.run("Object.defineProperty(document, 'hidden', {value: true})").await;
    world.release("first").await.expect(200);
    shop.skip_waits(6, "document.title.includes('held for you')").await;
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_second_tab_learns_what_the_first_does() {
    let shop = Shop::open(json!({})).await;
    let Shop { browser, .. } = &shop;
    let client = &browser.client;
    shop.ready("Reserve").await;
    shop.stop_timers().await;
    // Switching tabs would make it look, so the other tab reads it from afar.
    shop.run("document.addEventListener('visibilitychange', event => event.stopImmediatePropagation(), true)").await;
    let watching = client.window().await.unwrap();
    shop.run("open(location.href)").await;
    let acting = client.windows().await.unwrap().into_iter().find(|tab| *tab != watching).unwrap();
    client.switch_to_window(acting).await.unwrap();

    shop.hold().await;
    shop.wait_until("opener.heading.textContent.includes('held for you')").await;
    shop.press("Let it go").await;
    shop.wait_until("opener.notice.textContent.includes('was released')").await;
    shop.hold().await;
    shop.press("Pay now").await;
    shop.wait_until("opener.heading.textContent === 'It is yours' && !opener.notice.textContent").await;
    assert_eq!(shop.states().await, "released confirmed");
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn the_clock_alone_does_not_tell_someone_who_has_paid_that_time_ran_out() {
    let shop = Shop::open(json!({})).await;
    let Shop { world, browser, .. } = &shop;
    let id = shop.hold().await;
    shop.run("window.intercept = () => Promise.reject(new TypeError())").await;
    shop.look_again().await;
    browser.see("#notice", "cannot reach the shop").await;
    world.confirm(&id, None).await.expect(200);
    shop.run("aheadMs += 1_000_000").await;
    browser.see("h2", "Checking your reservation").await;
    assert_eq!(browser.text("button").await, "");

    shop.run("window.intercept = null; aheadMs -= 1_000_000").await;
    shop.skip_waits(6, "heading.textContent === 'It is yours'").await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_purchase_on_another_device_replaces_a_lapsed_hold() {
    let shop = Shop::open(json!({})).await;
    let Shop { world, browser, .. } = &shop;
    shop.hold().await;
    shop.stop_timers().await;
    world.age_holds(1000).await;
    shop.look_again().await;
    browser.see("#notice", "Your time to pay ran out").await;
    world.reserve("elsewhere", BUYER, Some(SALE), SKU, 1).await.expect(201);
    world.confirm("elsewhere", None).await.expect(200);
    shop.skip_waits(6, "heading.textContent === 'It is yours' && !notice.textContent").await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_notice_goes_once_it_is_old_or_untrue() {
    let shop = Shop::open(json!({})).await;
    let Shop { world, browser, .. } = &shop;
    shop.hold().await;
    shop.stop_timers().await;
    shop.press("Let it go").await;
    browser.see("#notice", "was released").await;
    shop.skip_waits(30, "!notice.textContent && heading.textContent === 'On sale now'").await;

    // A rival overtakes the request on its way, and then lets go.
    shop.run(
        "window.intercept = (url, send) => !url.endsWith('/v1/reservations') || window.arrive ? null
            : new Promise(resolve => window.arrive = () => resolve(send()))",
    )
    .await;
    shop.press("Reserve").await;
    shop.wait_until("window.arrive").await;
    world.reserve("rival", "rival", Some(SALE), SKU, 1).await.expect(201);
    shop.run("arrive()").await;
    browser.see("#notice", "just ahead of you").await;
    world.release("rival").await.expect(200);
    shop.skip_waits(6, "!notice.textContent && heading.textContent === 'On sale now'").await;

    world.api.put(&format!("/v1/blocked-buyers/{}", encoded(BUYER)), json!({})).await;
    shop.press("Reserve").await;
    browser.see("#notice", "cannot take part").await;
    shop.skip_waits(30, "!notice.textContent").await;
}
