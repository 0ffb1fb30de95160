//! Sales with codes, kits, a pace, shared limits, planned units, or a wait for refunds.

use chrono::{TimeDelta, Utc};
use fantoccini::key::Key;
use serde_json::{Value, json};

use super::{BUYER, SALE, SKU, Shop, encoded};

impl Shop {
    async fn add_codes(&self, codes: Value) {
        let path = format!("/v1/sales/{}/codes", encoded(SALE));
        self.world.api.post_once(&path, json!({"codes": codes})).await.expect(201);
    }

    async fn try_code(&self, code: &str) {
        self.browser.fill("Access code", code).await;
        self.ready("Reserve").await;
        self.browser.key(Key::Enter).await;
    }
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_presale_takes_a_code_that_is_typed_or_in_the_link() {
    let [soon, later] = [2, 4].map(|hours| Utc::now() + TimeDelta::hours(hours));
    let shop = Shop::open(json!({"presale_at": soon, "starts_at": later})).await;
    let Shop { world, browser, .. } = &shop;
    shop.add_codes(json!(["FAN-1", "FAN-2"])).await;
    browser.see("#figure", "With a code, it opens in 1:5").await;
    browser.see("#figure", "For everyone in 3:5").await;
    shop.change_sale(json!({"presale_at": "2000-01-01T00:00:00Z", "items": [{"sku": SKU, "quantity": 2}]})).await;
    browser.see("#figure", "Opens to everyone in 3:5").await;
    browser.see("button[aria-disabled=true]", "Reserve").await;

    let rival = json!({"id": "rival", "buyer": "rival", "sale": SALE, "code": "FAN-2", "lines": [{"sku": SKU}]});
    world.api.post("/v1/reservations", rival).await.expect(201);
    for (code, answer) in [("FAN-3", "not valid for this sale"), ("FAN-2", "used as often as it can be")] {
        shop.try_code(code).await;
        browser.see("#notice", answer).await;
    }
    shop.try_code("fan 1").await;
    shop.press("Let it go").await;
    browser.see("#notice", "was released").await;

    let page = browser.client.current_url().await.unwrap();
    for link in ["?code=fan-1", "#code=FAN+1"] {
        browser.client.goto(&format!("{page}{link}")).await.unwrap();
        shop.press("Reserve").await;
        shop.press("Let it go").await;
        browser.see("#notice", "was released").await;
    }
    assert_eq!(shop.states().await, "released released released");

    let place = shop.run("return primary.offsetTop").await;
    shop.change_sale(json!({"starts_at": "2001-01-01T00:00:00Z"})).await;
    browser.see("#code-field", "No access code is needed now").await;
    assert_eq!(shop.run("return primary.offsetTop").await, place, "the button moved at the opening");
    shop.assert_names_stayed_text(SALE).await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn too_many_wrong_codes_stop_a_buyer_only_while_one_is_needed() {
    let shop = Shop::serve(&["--code-rate-limit", "1/3600"], json!({"code_required": true})).await;
    let browser = &shop.browser;
    shop.press("Reserve").await;
    browser.see("#notice", "needs an access code").await;
    for answer in ["not valid", "too many wrong codes"] {
        shop.try_code("guess").await;
        browser.see("#notice", answer).await;
    }
    browser.see("button[aria-disabled=true]", "Try again in 5").await;
    shop.change_sale(json!({"code_required": false})).await;
    shop.press("Reserve").await;
    browser.see("h2", "held for you").await;
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_paced_queue_tells_the_wait() {
    let shop = Shop::open(json!({"mode": "queue", "admit_per_second": 1})).await;
    let Shop { world, browser, .. } = &shop;
    world.stock(&encoded(SKU), 400).await;
    shop.change_sale(json!({"items": [{"sku": SKU, "quantity": 400}]})).await;
    let ids: Vec<_> = (0..300).map(|number| format!("early-{number}")).collect();
    for answer in futures_util::future::join_all(ids.iter().map(|id| world.reserve(id, id, Some(SALE), SKU, 1))).await {
        answer.expect(202);
    }
    shop.press("Join the queue").await;
    browser.see("#figure", "Your turn comes in about").await;
    browser.see("#figure", " minutes.").await;
    shop.change_sale(json!({"admit_per_second": 1000})).await;
    browser.see("h2", "held for you").await;
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn kits_are_offered_in_place_of_their_components() {
    let shop = Shop::open(json!({})).await;
    let Shop { world, browser, .. } = &shop;
    world.stock("LACES", 9).await;
    for (kit, components) in
        [("BARE", json!([{"sku": SKU}])), ("LACED", json!([{"sku": SKU}, {"sku": "LACES", "quantity": 2}]))]
    {
        world.api.put(&format!("/v1/items/{kit}"), json!({"components": components})).await.expect(201);
    }
    let items =
        [(SKU, 2), ("LACES", 3)].map(|(sku, units)| json!({"sku": sku, "quantity": units, "component_only": true}));
    shop.change_sale(json!({"items": items, "kits": ["BARE", "LACED"]})).await;
    browser.see("#items", "Choose one BARE LACED").await;
    browser.see("#stock", "2 of 2 left").await;
    browser.control("LACED").await.click().await.unwrap();
    browser.see("#stock", "1 of 1 left").await;

    // A kit of several components cannot wait, on a waitlist or in a queue.
    world.reserve("rival", "rival", Some(SALE), "LACED", 1).await.expect(201);
    shop.look_again().await;
    browser.see("h2", "in other carts").await;
    assert_eq!(browser.text("button").await, "");
    shop.change_sale(json!({"mode": "queue"})).await;
    browser.see("#item", "BARE").await;
    shop.press("Join the queue").await;
    browser.see("h2", "held for you").await;
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn planned_units_are_not_promised_and_a_buyer_may_wait_for_a_refund() {
    let later = Utc::now() + TimeDelta::hours(2);
    let shop = Shop::open(json!({"starts_at": later, "allocate_at": later, "wait_for_refunds": true})).await;
    let Shop { world, browser, .. } = &shop;
    browser.see("#stock", "Up to 1 on offer").await;
    shop.change_sale(json!({"starts_at": null})).await;
    browser.see("#stock", "1 of 1 left").await;

    world.reserve("rival", "rival", Some(SALE), SKU, 1).await.expect(201);
    world.confirm("rival", None).await.expect(200);
    shop.look_again().await;
    browser.see("h2", "Sold out for now").await;
    shop.press("Join the waitlist").await;
    browser.see("#text", "in case an order is refunded").await;
    world.api.post_once("/v1/reservations/rival/refunds", json!({"restock": true})).await.expect(200);
    browser.see("h2", "held for you").await;
    shop.assert_names_stayed_text(SALE).await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_limit_of_a_group_or_of_several_sales_is_told_as_such() {
    let shop = Shop::open(json!({})).await;
    let Shop { world, browser, .. } = &shop;
    world.api.put("/v1/limits/today", json!({"limit_per_buyer": 1})).await.expect(201);
    let items = json!([{"sku": SKU, "quantity": 1}]);
    world.api.put("/v1/sales/morning", json!({"items": items, "limits": ["today"]})).await.expect(201);
    shop.change_sale(json!({"limits": ["today"]})).await;
    world.reserve("earlier", BUYER, Some("morning"), SKU, 1).await.expect(201);
    shop.press("Reserve").await;
    browser.see("#notice", "You have reached the limit that this sale shares with others.").await;

    // A buyer whose own reservation fills a group is shown that reservation, so the page alone never gets this.
    shop.run(
        "window.intercept = url => url.endsWith('/v1/reservations')
            ? Promise.resolve(Response.json({code: 'limit_reached', group: 'runner', identity: 'card'}, {status: 409})) : null",
    )
    .await;
    shop.press("Reserve").await;
    browser.see("#notice", "shares your details has reached the limit for this product").await;
    browser.assert_no_faults().await;
}
