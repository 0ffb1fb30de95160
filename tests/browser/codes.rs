//! A sale's access codes.

use serde_json::json;

use super::{MARKUP, console, lose_next_answer, set_value};
use crate::support::World;

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn they_are_pasted_listed_revoked_and_exported_as_text() {
    let world = World::new().await;
    world.sale("drop", "A", 5).await;
    let browser = console(&world, "sales/drop").await;
    browser.press("Codes").await;
    browser.see(".notice.warn", "The sale asks for no code").await;
    world.api.put("/v1/sales/drop", json!({"code_required": true})).await.expect(200);

    browser.press("Add codes").await;
    browser.control("Codes").await.select_by_label("Paste my own").await.unwrap();
    browser.fill("Your codes", "fan-1\nFAN 1").await;
    browser.press("Add the codes").await;
    browser.see("dialog [role=alert]", "twice").await;
    set_value(&browser, "Your codes", &format!("fan-1\n\n=1+1\n007\na,\"鞋\"\n{MARKUP}\n")).await;
    browser.fill("Uses of each", "2").await;
    browser.press("Add the codes").await;
    browser.see(".notice.good", "5 new codes").await;

    let order = json!({"id": "a", "buyer": "a", "sale": "drop", "code": "fan1", "lines": [{"sku": "A"}]});
    world.api.post("/v1/reservations", order).await.expect(201);
    browser.press(&format!("Revoke {MARKUP}")).await;
    browser.press("Revoke it").await;
    browser.see("tbody", &format!("{MARKUP} Revoked")).await;
    browser.press("Revoke a code").await;
    browser.fill("Code", "Fan 1").await;
    browser.press("Revoke it").await;
    browser.see("tbody", "fan-1 Revoked 1 of 2").await;

    browser.press("Export as CSV").await;
    let file = browser.download("drop-codes.csv").await;
    assert!(file.starts_with("\u{feff}\"code\",\"uses\",\"max_uses\",") && file.lines().count() == 6, "{file}");
    for row in [r#""'=1+1",0,2,"#, r#""'007",0,2,"#, r#""a,""鞋""",0,2,"#, r#""fan-1",1,2,"#] {
        assert!(file.lines().any(|line| line.starts_with(row)), "{row} in {file}");
    }
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn more_are_made_and_exported_than_one_call_takes() {
    let world = World::new().await;
    world.sale("drop", "A", 5).await;
    let browser = console(&world, "codes/drop").await;
    browser.press("Add codes").await;
    browser.fill("How many", "60000").await;
    lose_next_answer(&browser).await;
    browser.press("Add the codes").await;
    browser.see(".notice.good", "60,000 new codes").await;
    browser.press("Export only these").await;
    assert_eq!(browser.download("drop-new-codes.csv").await.lines().count(), 60_001);
    browser.press("Export as CSV").await;
    assert_eq!(browser.download("drop-codes.csv").await.lines().count(), 60_001);
    browser.assert_no_faults().await;
}
