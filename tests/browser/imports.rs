//! Stock files.

use chrono::{TimeDelta, Utc};
use fantoccini::Locator;
use serde_json::json;

use super::driver::Browser;
use super::{MARKUP, SKU, console, done, encoded, set_value};
use crate::support::World;

async fn drop_file(browser: &Browser, text: &str) {
    let script = "const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([arguments[0]], 'dropped.csv'));
        document.querySelector('.drop').dispatchEvent(new DragEvent('drop', {dataTransfer}));";
    browser.run(script, &[text.into()]).await;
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

    drop_file(&browser, &format!("sku,name,howmany\nMUG,,8\n{SKU},{MARKUP},2\nCUP,,\n")).await;
    browser.see("[aria-label=Errors]", "Line 1").await;
    browser.see("[aria-label=Errors]", "type its header into “Quantity column”").await;
    browser.fill("Quantity column", "howmany\t").await;
    browser.see(".tiles", "New 1 Changed 1 Unchanged 0 Skipped 1").await;
    browser.see("tbody", &format!("MUG main 5 8 +3 {SKU} {MARKUP} main New 2 +2")).await;

    browser.press("Apply").await;
    assert_eq!(world.figures("MUG").await[0], 5);
    world.stock("MUG", 50).await;
    browser.press("Apply the file").await;
    browser.see("[aria-label=Applied]", "applied but for 1 skipped row").await;
    browser.see("[aria-label='Skipped rows']", "Line 4").await;
    assert!(!browser.text("body").await.contains("matches"));
    assert_eq!([world.figures("MUG").await[0], world.figures(&encoded(SKU)).await[0]], [58, 2]);

    world.api.put("/v1/sales/drop", json!({"items": [{"sku": "MUG", "quantity": 10}]})).await.expect(201);
    world.reserve("o", "u", None, "MUG", 3).await.expect(201);
    drop_file(&browser, "sku,howmany\nMUG,1\n").await;
    browser.see("main", "takes 10 units out of sales and leaves orders short by 2 units: MUG").await;
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn each_column_can_be_chosen_and_the_notes_outlast_applying() {
    let world = World::new().await;
    let browser = console(&world, "import").await;
    drop_file(
        &browser,
        "sku,name,A,location,quantity,B,C\nMUG,m-1,Blue mug,aisle 4,9,7,2\nCUP,c-1,Cup,aisle 5,1,'-3,\n",
    )
    .await;
    browser
        .see(
            "[aria-label='What was read']",
            "SKU from sku Name from name Location from location Quantity from quantity",
        )
        .await;
    browser.press("Choose other columns").await;
    for (label, header) in
        [("Quantity column", "B"), ("Name column", "A"), ("Warehouse column", "-"), ("Low-stock column", "C")]
    {
        browser.fill(label, &format!("{header}\t")).await;
    }
    browser.see("[aria-label='What was read']", "Name from A Quantity from B Low stock threshold from C").await;
    browser.press("Apply").await;
    browser.press("Apply the file").await;
    browser.see("[aria-label=Applied]", "with 1 note").await;
    browser.see("[aria-label=Notes]", "Line 3").await;
    let mug = world.api.get("/v1/items/MUG").await.expect(200);
    assert_eq!(json!([mug["name"], mug["low_stock_threshold"]]), json!(["Blue mug", 2]));
    assert_eq!(json!([mug["locations"][0]["location"], mug["on_hand"]]), json!(["main", 7]));
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn last_nights_file_skips_what_was_counted_since() {
    let world = World::new().await;
    for sku in ["MUG", "CUP"] {
        world.api.put(&format!("/v1/items/{sku}"), json!({})).await.expect(201);
    }
    world.api.post_once("/v1/items/MUG/counts", json!({"on_hand": 4})).await.expect(200);
    let browser = console(&world, "import").await;
    let an_hour_ago_in_tokyo = (Utc::now() + TimeDelta::hours(8)).format("%FT%R").to_string();
    set_value(&browser, "Counted at", &an_hour_ago_in_tokyo).await;
    drop_file(&browser, "sku,quantity\nMUG,9\nCUP,6\n").await;
    browser.see("main [role=alert]", r#""MUG" was counted at "main" more recently"#).await;
    browser.control("Skip rows that were counted again later").await.click().await.unwrap();
    browser.see("[aria-label='Skipped rows']", "Line 2").await;
    browser.press("Apply").await;
    browser.press("Apply the file").await;
    done(&browser, "Applied, with 1 row skipped").await;
    assert_eq!([world.figures("MUG").await[0], world.figures("CUP").await[0]], [4, 6]);

    drop_file(&browser, "sku,quantity\nCUP,8\n").await;
    browser.press("Apply").await;
    browser.press("Apply the file").await;
    browser.see("[aria-label=Applied]", "The stock now matches the file").await;
    browser.assert_no_faults().await;
}
