//! A sale, run from the console.

use chrono::{TimeDelta, Utc};
use fantoccini::Locator;
use fantoccini::key::Key;
use serde_json::json;

use super::driver::Browser;
use super::{SKU, console, encoded, go, lose_next_answer, set_value};
use crate::support::World;

const SALE: &str = "<b>drop</b> 50%/#1";

/// The legend has figures while the chart has the focus.
async fn read_chart(browser: &Browser, latest: &str) {
    browser.see(".legend", "Available").await;
    browser.run("document.querySelector('.plot').focus()", &[]).await;
    browser.see(".legend", latest).await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn it_is_created_watched_topped_up_paused_and_ended() {
    let world = World::new().await;
    world.stock(&encoded(SKU), 10).await;
    let sale = async || world.api.get(&format!("/v1/sales/{}", encoded(SALE))).await.expect(200);
    let browser = console(&world, "").await;

    browser.press("New sale").await;
    browser.fill("Name", SALE).await;
    browser.fill("SKU", SKU).await;
    browser.fill("Units", "11").await;
    set_value(&browser, "Ends", "2099-01-01T09:00").await;
    browser.press("Create the sale").await;
    browser.see(".entry [role=alert]", "10 are available").await;
    browser.fill("Units", "2").await;
    browser.press("Create the sale").await;
    browser.see(".tiles", "Available 2 of 2 units").await;
    assert_eq!(browser.text("h1:focus").await, SALE);
    assert_eq!(sale().await["ends_at"], "2099-01-01T00:00:00Z");

    for (id, status) in [("a", 201), ("b", 201), ("c", 409)] {
        world.reserve(id, id, Some(SALE), SKU, 1).await.expect(status);
    }
    world.confirm("a", None).await.expect(200);
    browser.see(".tiles", "Available 0 of 2 units Held 1 awaiting payment Sold 1 50%").await;
    browser.see(".outcomes", "Held 2 66% Sold out 1 33%").await;
    read_chart(&browser, "Available 0 Held 1 Sold 1").await;

    // Opened late, the chart still begins at the beginning.
    browser.client.refresh().await.unwrap();
    read_chart(&browser, "Available 0 Held 1 Sold 1").await;
    browser.key(Key::Home).await;
    browser.see(".legend", "Available 2 Held 0 Sold 0").await;

    browser
        .client
        .find(Locator::Css("header select"))
        .await
        .unwrap()
        .select_by_label("First 10 minutes")
        .await
        .unwrap();
    browser.press("Top up").await;
    browser.fill("Units to add", "3").await;
    lose_next_answer(&browser).await;
    browser.key(Key::Enter).await;
    browser.see("body:not(:has(dialog)) .tiles", "Available 3 of 5 units").await;
    browser.see("button:focus", "Top up").await;
    read_chart(&browser, "Available 3 Held 1 Sold 1").await;

    browser.press("Pause").await;
    browser.see("button:focus", "Resume").await;
    world.reserve("d", "d", Some(SALE), SKU, 1).await.refused(409, "sale_paused");
    browser.key(Key::Enter).await;
    browser.see("button:focus", "Pause").await;
    world.reserve("d", "d", Some(SALE), SKU, 1).await.expect(201);

    browser.press("Edit").await;
    browser.fill("Limit per buyer", "").await;
    // What the person did not touch is not sent.
    world.api.put(&format!("/v1/sales/{}", encoded(SALE)), json!({"hold_seconds": 120})).await.expect(200);
    browser.press("Save").await;
    browser.see(".facts", "Limit per buyer None A hold lasts 2 minutes").await;

    browser.press("End").await;
    browser.see("dialog :focus", "Cancel").await;
    assert_eq!(sale().await["state"], "open");
    browser.press("End the sale").await;
    browser.see(".tiles", "Handed back 2").await;
    assert_eq!(browser.text(".heading .actions").await, "");

    browser.press(SKU).await;
    browser.see(".tiles", "On hand 10 on the shelf Available 7").await;
    browser.press("Put on sale").await;
    browser.fill("Name", SALE).await;
    browser.fill("Units", "1").await;
    browser.press("Create the sale").await;
    browser.see("form [role=alert]", "A sale has that name already").await;
    browser.assert_no_faults().await;
    world.assert_audit_clean().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_draw_shows_its_entries_and_then_its_queue() {
    let world = World::new().await;
    world.stock("A", 1).await;
    let browser = console(&world, "new-sale?sku=A").await;
    browser.fill("Name", "raffle").await;
    browser.fill("Units", "1").await;
    browser.control("Mode").await.select_by_label("Draw").await.unwrap();
    set_value(&browser, "Draws at", "2099-01-01T09:00").await;
    browser.press("The queue, and bots").await;
    browser.fill("Longest queue", "50").await;
    browser.fill("Proof of work", "5000").await;
    browser.press("Create the sale").await;
    browser.see(".facts", "Longest queue 50 Longest wait 24 hours Proof of work Up to 5,000 tries").await;

    for id in ["a", "b", "c"] {
        world.reserve(id, &format!("buyer-{id}"), Some("raffle"), "A", 1).await.expect(202);
    }
    browser.see(".tiles", "Waiting 3 in the draw Draws in").await;
    browser.see(".outcomes", "Queued 3").await;
    let drawn = world.api.put("/v1/sales/raffle", json!({"draws_at": Utc::now()})).await.expect(200);
    browser.see(".tiles", "Held 1 awaiting payment Sold 0 0% of the sale Waiting 2 in the queue").await;
    browser.see(".facts", drawn["draw"]["seed"].as_str().unwrap()).await;

    let waiters = world.api.get("/v1/reservations?state=queued").await.expect(200);
    let (id, position) = (waiters["data"][0]["id"].as_str().unwrap(), &waiters["data"][0]["position"]);
    browser.press("See reservations").await;
    browser.press(id).await;
    browser.see(".facts", &format!("Place in the queue {position}")).await;
    world.api.post("/v1/sales/raffle/end", json!({})).await.expect(200);
    browser.see(".timeline", "Turned away Sale ended").await;
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn an_edit_that_draws_or_ends_it_at_once_is_asked_about() {
    let world = World::new().await;
    world.sale("drop", "A", 1).await;
    world.api.put("/v1/sales/drop", json!({"mode": "draw", "draws_at": "2099-01-01T00:00:00Z"})).await.expect(200);
    world.reserve("a", "ann", Some("drop"), "A", 1).await.expect(202);
    let browser = console(&world, "edit-sale/drop").await;
    let in_tokyo = || (Utc::now() + TimeDelta::hours(9) + TimeDelta::seconds(1)).format("%FT%T").to_string();

    set_value(&browser, "Draws at", &in_tokyo()).await;
    browser.press("Save").await;
    browser.see("dialog", "Draw now?").await;
    browser.press("Cancel").await;
    browser.press("Save").await;
    browser.see("dialog", "Draw now?").await;
    assert_eq!(world.state("a").await, "queued");
    browser.press("Save and draw").await;
    browser.see(".tiles", "Held 1").await;

    browser.press("Edit").await;
    set_value(&browser, "Ends", &in_tokyo()).await;
    browser.press("Save").await;
    browser.see("dialog", "End this sale now?").await;
    assert_eq!(world.api.get("/v1/sales/drop").await.expect(200)["ends_at"], json!(null));
    browser.press("Save and end it").await;
    browser.see(".heading .badge", "Ended").await;
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn it_is_steered_without_its_chart_which_goes_on_after_the_end() {
    let world = World::new().await;
    world.sale("drop", "A", 3).await;
    world.reserve("a", "ann", Some("drop"), "A", 1).await.expect(201);
    let browser = console(&world, "items").await;
    browser.cut_off(&["*/history*", "*/outcomes*"]).await;
    go(&browser, "sales/drop").await;
    browser.see("[aria-label='Units over time'] [role=alert]", "cannot be reached").await;
    browser.press("Pause").await;
    browser.see(".heading .badge", "Paused").await;
    browser.press("End").await;
    browser.press("End the sale").await;
    browser.see("body:not(:has(dialog)) .heading .badge", "Ended").await;

    browser.cut_off(&[]).await;
    read_chart(&browser, "Held 1 Sold 0").await;
    world.confirm("a", None).await.expect(200);
    read_chart(&browser, "Available 0 Held 0 Sold 1").await;
    browser.assert_no_faults().await;
}
