//! Items and stock files.

use fantoccini::Locator;
use serde_json::json;

use super::{MARKUP, SKU, console, encoded, go, lose_next_answer};
use crate::support::World;

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn an_empty_shop_gets_an_item_which_is_adjusted_counted_and_found() {
    let world = World::new().await;
    let on_hand = async || world.figures(&encoded(SKU)).await[0];
    let browser = console(&world, "").await;
    browser.see("main", "Your first sale, in three steps").await;
    browser.press("Add an item").await;
    browser.fill("SKU", SKU).await;
    browser.fill("Name (optional)", MARKUP).await;
    browser.fill("Units on hand (optional)", "5").await;
    browser.press("Add the item").await;
    browser.see(".heading", &format!("{SKU} {MARKUP}")).await;

    browser.press("Adjust").await;
    browser.fill("Change", "-9").await;
    browser.press("Adjust").await;
    browser.see("dialog [role=alert]", "available").await;
    browser.fill("Change", "4").await;
    browser.fill("Reason (optional)", MARKUP).await;
    lose_next_answer(&browser).await;
    let send_thrice = "let sent = 0;
        const real = fetch;
        window.fetch = (...request) => (sent++, real(...request));
        for (let i = 0; i < 3; i++) document.querySelector('dialog form').requestSubmit();
        return sent;";
    assert_eq!(browser.run(send_thrice, &[]).await, 1);
    browser.see("body:not(:has(dialog)) .tiles", "On hand 9").await;
    browser.see("[aria-label=Ledger] tbody tr:first-child", &format!("Adjusted {MARKUP} +4 on hand")).await;
    assert_eq!(on_hand().await, 9);

    world.reserve("o-1", "ann", None, SKU, 3).await.expect(201);
    browser.see(".tiles", "Held 3").await;
    browser.press("Count").await;
    browser.fill("Units on the shelf", "1").await;
    browser.see("dialog", "short by 2 units").await;
    world.stock(&encoded(SKU), 1).await;
    browser.press("Record the count").await;
    browser.see("dialog [role=alert]", "The stock has changed").await;
    browser.press("Record the count").await;
    browser.see("[aria-label='Orders without units'] tbody", "o-1 Held ann main 2").await;
    assert_eq!(on_hand().await, 1);

    world.stock("OTHER", 1).await;
    browser.press("Items").await;
    browser.see("tbody", "OTHER").await;
    browser.fill("Search", "</SCRIPT>").await;
    browser.see("tbody tr:only-child", SKU).await;

    go(&browser, "items/..").await;
    browser.see("main [role=alert]", "cannot put the name").await;
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_stock_file_is_shown_before_it_is_applied() {
    let world = World::new().await;
    world.stock("MUG", 5).await;
    let browser = console(&world, "import").await;
    let file = browser.folder.path().join("stock.csv");
    std::fs::write(&file, "sku,quantity\nMUG,<i>many\n").unwrap();
    let picker = browser.client.find(Locator::Css("[type=file]")).await.unwrap();
    picker.send_keys(file.to_str().unwrap()).await.unwrap();
    browser.see("[aria-label=Errors]", "Line 2").await;
    browser.see("[aria-label=Errors]", "<i>many").await;

    let drop = "const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([arguments[0]], 'dropped.csv'));
        document.querySelector('.drop').dispatchEvent(new DragEvent('drop', {dataTransfer}));";
    browser.run(drop, &[format!("sku,name,howmany\nMUG,,8\n{SKU},{MARKUP},2\nCUP,,\n").into()]).await;
    browser.see("[aria-label=Errors]", "Line 1").await;
    browser.press("Columns and formats").await;
    browser.fill("Quantity column", "howmany\t").await;
    browser.see(".tiles", "New 1 Changed 1 Unchanged 0 Skipped 1").await;
    browser.see("tbody", &format!("MUG main 5 8 +3 {SKU} {MARKUP} main New 2 +2")).await;

    browser.press("Apply").await;
    assert_eq!(world.figures("MUG").await[0], 5);
    world.stock("MUG", 50).await;
    browser.press("Apply the file").await;
    browser.see("main", "The stock now matches the file").await;
    assert_eq!([world.figures("MUG").await[0], world.figures(&encoded(SKU)).await[0]], [58, 2]);

    world.api.put("/v1/sales/drop", json!({"items": [{"sku": "MUG", "quantity": 10}]})).await.expect(201);
    world.reserve("o", "u", None, "MUG", 3).await.expect(201);
    browser.run(drop, &["sku,howmany\nMUG,1\n".into()]).await;
    browser.see("main", "takes 10 units out of sales and leaves orders short by 2 units: MUG").await;
    browser.assert_no_faults().await;
}
