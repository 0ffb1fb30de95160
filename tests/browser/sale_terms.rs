//! A sale's further terms: set in the form, shown on its page, and recorded when they change.

use serde_json::json;

use super::{MARKUP, console, encoded, go, set_value};
use crate::support::World;

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn the_form_sets_them_and_the_page_shows_them_and_their_changes() {
    let world = World::new().await;
    world.stock("A", 10).await;
    let sale = async || world.api.get("/v1/sales/drop").await.expect(200);
    let browser = console(&world, "new-sale?sku=A").await;
    browser.fill("Name", "drop").await;
    browser.fill("Units", "12").await;
    browser.fill("Group", MARKUP).await;
    browser.press("More about this item").await;
    browser.fill("Its metadata", r#"{"erp": 9007199254740993}"#).await;
    for (label, time) in [("Opens", "12:00"), ("Presale opens", "10:00"), ("Takes its units", "09:00")] {
        set_value(&browser, label, &format!("2099-01-01T{time}")).await;
    }
    browser.control("Mode").await.select_by_label("Queue").await.unwrap();
    browser.fill("Admitted per second", "50").await;
    browser.press("The queue, and bots").await;
    for label in ["Wait for refunds", "Only buyers with an access code", "Public"] {
        browser.control(label).await.click().await.unwrap();
    }
    browser.fill("Limit per group", "1").await;
    browser.press("Make a new one").await;
    browser.fill("Name", "today").await;
    browser.fill("Units per buyer", "3").await;
    browser.press("Make the limit").await;
    browser.see("#toasts", "The limit is made").await;
    browser.fill("Metadata", "{title}").await;
    browser.press("Create the sale").await;
    assert_eq!(browser.run("return document.activeElement.value", &[]).await, "{title}");
    browser.fill("Metadata", r#"{"title": "Spring"}"#).await;
    browser.press("Create the sale").await;

    browser.see(".tiles", "Planned 12").await;
    browser.see("[aria-label=Items]", &format!(r#"A Group {MARKUP} {{"erp":9007199254740993}}"#)).await;
    browser.see("[aria-label=Metadata]", "Spring").await;
    for fact in ["Always needed", "Limit per group 1 unit Shared limits today", "Pace 50 a second", "wait for refunds"]
    {
        browser.see(".facts", fact).await;
    }
    let made = sale().await;
    assert_eq!([&made["allocate_at"], &made["presale_at"]], ["2099-01-01T00:00:00Z", "2099-01-01T01:00:00Z"]);
    assert_eq!(made["items"][0]["metadata"], json!({"erp": 9_007_199_254_740_993_u64}));
    let page = browser.run("return document.querySelector('.facts [target]').pathname", &[]).await;
    assert_eq!(world.api.with_key("none").get(page.as_str().unwrap()).await.expect(200)["sale"], "drop");

    browser.press("Pace").await;
    browser.fill("Admitted per second", "20").await;
    browser.press("Set the pace").await;
    browser.see("[aria-label=Changes]", "Admitted per second: 50 → 20").await;
    browser.see("[aria-label=Changes] .time", "by ").await;

    browser.press("Edit").await;
    browser.fill("Group", "").await;
    set_value(&browser, "Takes its units", "2000-01-01T09:00").await;
    browser.control("Mode").await.select_by_label("First come, first served").await.unwrap();
    browser.press("Save").await;
    browser.see(".notice.warn", "the sale got only 10 of 12 × A.").await;
    browser.see("[aria-label=Changes] tbody tr:first-child", &format!("A · Group: {MARKUP} → none")).await;
    assert_eq!(sale().await["items"][0]["metadata"], made["items"][0]["metadata"]);

    world.api.post("/v1/sales/drop/end", json!({})).await.expect(200);
    browser.see("[aria-label=Changes] tbody tr:first-child", "Ended").await;
    browser.see("[aria-label=Rules] header", "Edit").await;
    browser.press("Edit").await;
    browser.control("Public").await.click().await.unwrap();
    browser.press("Save").await;
    browser.see("[aria-label=Changes]", "Public: yes → no").await;
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_shared_limit_is_made_joined_changed_left_and_deleted() {
    let world = World::new().await;
    world.sale("drop", "A", 1).await;
    let browser = console(&world, "sales").await;
    browser.press("Shared limits").await;
    browser.press("New limit").await;
    browser.fill("Name", MARKUP).await;
    browser.fill("Units per buyer", "3").await;
    browser.press("Make the limit").await;
    browser.see("tbody", &format!("{MARKUP} 3")).await;

    go(&browser, "edit-sale/drop").await;
    browser.press("Join a shared limit").await;
    browser.fill("Shared limit", MARKUP).await;
    browser.press("Save").await;
    browser.press(MARKUP).await;
    browser.press("Change").await;
    browser.fill("Units per buyer", "2").await;
    browser.press("Save").await;
    browser.see("tbody", &format!("{MARKUP} 2 drop")).await;
    browser.press("Delete").await;
    browser.press("Delete the limit").await;
    browser.see("dialog [role=alert]", "counts against the limit").await;

    go(&browser, "edit-sale/drop").await;
    browser.press("Remove").await;
    browser.press("Save").await;
    browser.see("[aria-label=Changes]", &format!("Shared limits: {MARKUP} → none")).await;
    go(&browser, "limits").await;
    browser.press("Delete").await;
    browser.press("Delete the limit").await;
    browser.see("main", "There are no shared limits yet").await;
    world.api.get(&format!("/v1/limits/{}", encoded(MARKUP))).await.refused(404, "not_found");
    browser.assert_no_faults().await;
}
