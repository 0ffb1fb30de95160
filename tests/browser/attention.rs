//! What needs a person.

use serde_json::json;

use super::{MARKUP, SKU, console, encoded};
use crate::support::World;
use crate::support::internals::{calls, damage};

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn troubles_are_listed_and_can_be_dealt_with() {
    let world = World::with(&["--no-workers", "--webhook-allow-private"]).await;
    world.stock(&encoded(SKU), 3).await;
    world.stock("BROKEN", 3).await;
    world.reserve("gone", "ann", None, SKU, 1).await.expect(201);
    world.release("gone").await.expect(200);
    world.confirm("gone", Some(MARKUP)).await.refused(409, "wrong_state");
    world.confirm("typo", Some("stray")).await.refused(404, "not_found");
    world.reserve("paid", "bo", None, SKU, 3).await.expect(201);
    world.confirm("paid", None).await.expect(200);
    world.api.post_once(&format!("/v1/items/{}/counts", encoded(SKU)), json!({"on_hand": 1})).await.expect(200);
    world.reserve("overdue", "cy", None, "BROKEN", 1).await.expect(201);
    world.age_holds(1000).await;
    world.api.post("/v1/webhooks", json!({"url": format!("{}/hook", world.api.url)})).await.expect(201);
    let damage = [
        damage::failing_webhooks("%", 5, "<i>timed out"),
        damage::dead_delivery("%", "A", "{}"),
        damage::phantom_units("BROKEN", 1),
    ];
    world.sql.run(&damage.join("; ")).await;

    let browser = console(&world, "attention").await;
    browser.see(".tile.bad", "1 hold overdue").await;
    browser.see("[aria-label=Shortfalls] tbody", &format!("{SKU} main 1 3 2")).await;
    browser.see("[aria-label='Failing webhooks'] tbody", "Failing <i>timed out").await;

    browser.press("Drop").await;
    browser.press("Drop them").await;
    browser.see("body:not(:has(dialog))", "They are dropped").await;
    assert_eq!(world.sql.value("select count(*) from earmark.dead_deliveries").await, 0);

    browser.see("[aria-label='Stray payments'] tbody", "typo No such reservation").await;
    browser.press("Settle stray for typo").await;
    browser.press("Mark as settled").await;
    browser.see("body:not(:has(dialog)) nav", "Attention 4").await;
    browser.press(&format!("Settle {MARKUP} for gone")).await;
    browser.press("Mark as settled").await;
    browser.see("body:not(:has(dialog)) nav", "Attention 3").await;
    assert_eq!(world.api.get("/v1/health").await.expect(200)["unmatched_payments"], 0);

    browser.press("Run the audit").await;
    browser.see("[aria-label=Audit] tbody", "BROKEN").await;
    browser.press("Repair").await;
    browser.press("Repair them").await;
    browser.see("[aria-label=Audit]", "the ledger agree").await;
    world.assert_audit_clean().await;
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_failing_broker_is_shown_with_its_cause() {
    let world = World::without_workers().await;
    world.sql.run(calls::ATTACH_BROKER).await;
    let browser = console(&world, "webhooks").await;
    browser.see("[aria-label=Brokers] tbody", "broker Active").await;

    world.sql.run(&damage::failing_brokers("there is no topic <i>")).await;
    browser.press("Attention").await;
    browser.see("[aria-label='Failing brokers'] tbody", "broker Failing there is no topic <i>").await;
    browser.see("nav", "Attention 1").await;
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_restored_shop_is_resumed() {
    let world = World::new().await;
    world.sale("drop", "A", 3).await;
    world.sql.call("declare_restore()").await;

    let browser = console(&world, "attention").await;
    browser.see(".notice.warn", "The database was restored").await;
    browser.press("Resume sales and deliveries").await;
    browser.press("Resume now").await;
    browser.see(".notice.good", "Nothing needs you").await;
    world.reserve("o", "u", Some("drop"), "A", 1).await.expect(201);
    browser.assert_no_faults().await;
}
