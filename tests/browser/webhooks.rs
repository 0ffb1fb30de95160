//! Making and mending webhooks.

use serde_json::json;

use super::{MARKUP, console, done, go};
use crate::delivery::receiver::{Answer, OK, Receiver};
use crate::support::internals::clock;
use crate::support::{World, eventually};

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn one_is_added_and_after_a_410_is_moved_and_enabled() {
    let world = World::with(&["--webhook-allow-private"]).await;
    world.stock("A", 5).await;
    let (old, new) = (Receiver::always(Answer::Status(410)).await, Receiver::always(OK).await);
    let browser = console(&world, "webhooks").await;
    browser.press("New webhook").await;
    browser.fill("URL", &old.url).await;
    browser.fill("Event types (optional)", "earmark.nonsense").await;
    browser.fill("Description (optional)", MARKUP).await;
    browser.press("Add the webhook").await;
    browser.see("dialog .field [role=alert]", "“Event types”").await;
    browser.fill("Event types (optional)", "earmark.reservation.held, earmark.sale.*").await;
    browser.press("Add the webhook").await;
    browser.see(".notice.good code", "whsec_").await;
    let secret = browser.text(".notice.good code").await;
    let id = world.api.get("/v1/webhooks").await.expect(200)["data"][0]["id"].as_str().unwrap().to_owned();

    world.reserve("o-1", "ann", None, "A", 1).await.expect(201);
    go(&browser, "attention").await;
    browser.see("[aria-label='Failing webhooks']", &format!("{id} Disabled Its receiver answered 410 Gone")).await;
    browser.see("[aria-label='Failing webhooks'] button", "Enable").await;
    browser.press(&old.url).await;
    browser.see(".facts", MARKUP).await;
    browser.press("Edit").await;
    browser.fill("URL", &new.url).await;
    browser.press("Save").await;
    done(&browser, "Enable it to go on").await;
    browser.press("Enable").await;
    browser.see("[aria-label=Attempts] tbody tr:first-child", "Delivered").await;
    assert_eq!(new.accepted()[0]["subject"], "o-1");

    browser.press("Send again").await;
    assert!(new.received(2).await[1].is_about("o-1"));
    browser.press("Test").await;
    browser.see("[aria-label=Attempts] tbody tr:first-child", "A test").await;
    browser.press("New secret").await;
    browser.press("Make it").await;
    browser.see(".notice.good code", "whsec_").await;
    assert_ne!(browser.text(".notice.good code").await, secret);
    browser.press("Disable").await;
    browser.see(".notice.warn", "Someone disabled it").await;
    browser.press("Delete").await;
    browser.press("Delete the webhook").await;
    browser.see("main", "There are no webhooks yet").await;
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn one_that_refuses_a_single_order_needs_attention_until_that_gets_through() {
    let world = World::with(&["--webhook-allow-private"]).await;
    world.stock("A", 5).await;
    let receiver = Receiver::new(|request| if request.is_about("bad") { Answer::Status(422) } else { OK }).await;
    let settings = json!({"url": receiver.url, "types": ["earmark.reservation.held"]});
    let webhook =
        format!("/v1/webhooks/{}", world.api.post("/v1/webhooks", settings).await.expect(201)["id"].as_str().unwrap());
    let state = async || world.api.get(&webhook).await.expect(200);
    world.reserve("bad", "ann", None, "A", 1).await.expect(201);
    eventually("it is retried", async || (state().await["retrying"] == 1).then_some(())).await;
    // Its next try is then hours away.
    clock::age(&world.sql, clock::RETRIES, "1 day").await;
    let tries = receiver.requests().len();
    receiver.received(tries + 1).await;
    world.reserve("good", "bo", None, "A", 1).await.expect(201);
    eventually("the other is delivered", async || state().await["last_delivered_at"].as_str().map(drop)).await;

    let browser = console(&world, "attention").await;
    browser.see("[aria-label='Failing webhooks']", "Failing answered 422").await;
    browser.press(&receiver.url).await;
    browser.see(".notice.warn", "earmark.reservation.held, of bad").await;

    clock::exhaust_retries(&world.sql).await;
    browser.press("Retry now").await;
    browser.see("[aria-label='Given up']", "bad earmark.reservation.held").await;
    receiver.answer(OK);
    go(&browser, "attention").await;
    browser.see("h1", "Attention").await;
    browser.press("Send again").await;
    browser.see(".notice.good", "Nothing needs you").await;
    eventually("it arrives", async || receiver.accepted().into_iter().find(|event| event["subject"] == "bad")).await;
    browser.assert_no_faults().await;
}
