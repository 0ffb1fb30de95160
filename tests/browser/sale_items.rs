//! A live sale's items.

use serde_json::json;

use super::{SKU, console, done, encoded, lose_next_answer};
use crate::support::World;

const ROWS: &str = "[aria-label=Items] tbody";

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn one_is_added_lowered_withdrawn_and_offered_again() {
    let world = World::new().await;
    world.sale("drop", "A", 5).await;
    world.stock(&encoded(SKU), 10).await;
    let browser = console(&world, "sales/drop").await;
    browser.press("Add an item").await;
    browser.fill("SKU", "A").await;
    browser.fill("Units", "8").await;
    browser.fill("Its own limit (optional)", "2").await;
    browser.press("Add the item").await;
    browser.see("dialog [role=alert]", "The sale has that item already").await;
    browser.fill("SKU", SKU).await;
    browser.press("Add the item").await;
    browser.see(ROWS, &format!("{SKU} Its own limit: 2 per buyer 8 8 0 0")).await;

    world.reserve("o-1", "ann", Some("drop"), SKU, 1).await.expect(201);
    browser.press(&format!("Lower: {SKU}")).await;
    browser.fill("Units to take out", "8").await;
    browser.press("Take them out").await;
    browser.see("dialog .field [role=alert]", "only 7 are not taken").await;
    browser.fill("Units to take out", "3").await;
    browser.press("Take them out").await;
    done(&browser, "Took out 3 units, leaving 5").await;

    browser.press(&format!("Withdraw: {SKU}")).await;
    browser.press("Withdraw it").await;
    browser.see(ROWS, &format!("{SKU} Withdrawn")).await;
    world.reserve("o-2", "bo", Some("drop"), SKU, 1).await.refused(409, "sold_out");
    browser.press(&format!("Release holds: {SKU}")).await;
    browser.press("Release them").await;
    done(&browser, "Released 1 reservation").await;
    assert_eq!(world.figures(&encoded(SKU)).await, [10, 10, 0, 0, 0, 0]);
    browser.see("[aria-label=Changes]", "Withdrawn: no → yes").await;

    browser.press(&format!("Offer again: {SKU}")).await;
    browser.fill("Units to add", "999").await;
    browser.press("Offer it").await;
    browser.see("dialog [role=alert]", "are available").await;
    assert_eq!(world.sql.value("select bool_or(withdrawn) from earmark.sale_items").await, true);
    browser.fill("Units to add", "4").await;
    browser.press("Offer it").await;
    browser.see(ROWS, &format!("{SKU} Its own limit: 2 per buyer 4 4 0 0")).await;
    world.reserve("o-3", "bo", Some("drop"), SKU, 1).await.expect(201);

    world.api.put("/v1/items/A", json!({"stopped": true})).await.expect(200);
    browser.see(ROWS, "A Stopped").await;
    browser.assert_no_faults().await;
    world.assert_audit_clean().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_top_up_counts_once_whatever_others_add_meanwhile() {
    let world = World::new().await;
    world.sale("drop", "A", 20).await;
    world.stock("A", 100).await;
    let browser = console(&world, "sales/drop").await;
    browser.press("Top up").await;
    browser.fill("Units to add", "900").await;
    browser.press("Add units").await;
    browser.see("dialog [role=alert]", "needs 900 more").await;

    // The rival's top-up lands just before this one's write.
    let rival = "const real = fetch;
        window.fetch = async (path, options) => {
            if (!options.method) return real(path, options);
            window.fetch = real;
            const headers = new Headers(options.headers);
            headers.set('Idempotency-Key', 'rival');
            await real('v1/sales/drop/top-ups', {method: 'POST', headers, body: arguments[0]});
            return real(path, options);
        };";
    browser.run(rival, &[json!({"items": [{"sku": "A", "delta": 50}]}).to_string().into()]).await;
    browser.fill("Units to add", "5").await;
    browser.press("Add units").await;
    done(&browser, "Added 5 units, making 75").await;

    browser.press("Top up").await;
    browser.fill("Units to add", "2").await;
    lose_next_answer(&browser).await;
    browser.press("Add units").await;
    browser.see("body:not(:has(dialog)) .tiles", "Available 77 of 77 units").await;
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn one_of_hundreds_is_found() {
    let world = World::new().await;
    world.sql.run("select earmark.put_item('S-' || n) from generate_series(100, 320) n").await;
    let items: Vec<_> = (100..=320).map(|n| json!({"sku": format!("S-{n}"), "quantity": 0})).collect();
    world.api.put("/v1/sales/drop", json!({"items": items})).await.expect(201);
    let browser = console(&world, "sales/drop").await;
    browser.see("[aria-label=Items]", "The first 200 are shown").await;
    let search = browser.client.find(fantoccini::Locator::Css("[aria-label='Find a SKU']")).await.unwrap();
    search.send_keys("s-320").await.unwrap();
    browser.press("Withdraw: S-320").await;
    browser.press("Withdraw it").await;
    browser.see(&format!("{ROWS} tr:only-child"), "S-320 Withdrawn").await;
    browser.assert_no_faults().await;
}
