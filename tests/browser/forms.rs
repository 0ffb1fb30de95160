//! What all forms and dialogs do.

use fantoccini::key::Key;
use serde_json::json;

use super::driver::Browser;
use super::{console, go, set_value};
use crate::support::World;

/// The label of the field that has the focus and is marked as wrong.
const AT_FAULT: &str = "label:has([aria-invalid]:focus) > span";

async fn see_beside(browser: &Browser, label: &str, error: &str) {
    browser.see(".field:has([aria-invalid]) [role=alert]", error).await;
    assert_eq!(browser.text(AT_FAULT).await, label);
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn escape_closes_a_dialog_at_once_and_spaces_are_no_name() {
    let world = World::new().await;
    world.stock("A", 1).await;
    let browser = console(&world, "items").await;
    browser.press("New item").await;
    browser.fill("SKU", "   ").await;
    browser.press("Add the item").await;
    see_beside(&browser, "SKU", "“SKU” needs more than spaces.").await;
    browser.key(Key::Escape).await;
    browser.see("body:not(:has(dialog)) button:focus", "New item").await;

    go(&browser, "new-sale?sku=A").await;
    browser.fill("Name", " ").await;
    browser.fill("Units", "1").await;
    browser.press("Create the sale").await;
    see_beside(&browser, "Name", "“Name” needs more than spaces.").await;
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_refusal_is_beside_its_field_in_the_forms_words_and_zone() {
    let world = World::new().await;
    world.sale("drop", "A", 1).await;
    let browser = console(&world, "edit-sale/drop").await;
    set_value(&browser, "Opens", "2099-01-02T09:00").await;
    set_value(&browser, "Ends", "2099-01-01T09:00").await;
    browser.press("Save").await;
    see_beside(&browser, "Ends", "“Ends” must be after “Opens”").await;

    set_value(&browser, "Opens", "").await;
    set_value(&browser, "Ends", "2001-02-03T09:00").await;
    browser.press("Save").await;
    browser.press("Save and end it").await;
    see_beside(&browser, "Ends", "“Ends” is Feb 3, 2001, 9:00:00 AM, before the sale was made").await;

    set_value(&browser, "Ends", "").await;
    browser.press("The queue, and bots").await;
    browser.fill("Proof of work", "2000000").await;
    browser.press("The queue, and bots").await;
    browser.press("Save").await;
    see_beside(&browser, "Proof of work", "“Proof of work”").await;
    assert_eq!(browser.text(".field:has([type=datetime-local]) [role=alert]").await, "");

    // A name of the user's own is never taken for a field.
    browser.fill("Proof of work", "").await;
    browser.press("Add another item").await;
    browser.fill("SKU", "ends_at").await;
    browser.fill("Units", "1").await;
    browser.press("Save").await;
    browser.see(".entry [role=alert]", r#""ends_at""#).await;
    assert_eq!(browser.text(AT_FAULT).await, "SKU");
    assert_eq!(world.api.get("/v1/sales/drop").await.expect(200)["ends_at"], json!(null));
    browser.assert_no_faults().await;
}
