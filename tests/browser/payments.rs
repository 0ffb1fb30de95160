//! Payments that bought nothing.

use fantoccini::key::Key;
use serde_json::json;

use super::{MARKUP, SKU, console, done, go};
use crate::support::World;

/// A payment that has bought `o-1`, and was refused for `late-1` and `late-2`.
async fn split_payment(payment: &str) -> World {
    let world = World::new().await;
    world.stock("A", 5).await;
    for id in ["o-1", "late-1", "late-2"] {
        world.reserve(id, "ann", None, "A", 1).await.expect(201);
    }
    world.confirm("o-1", Some(payment)).await.expect(200);
    for id in ["late-1", "late-2"] {
        world.release(id).await.expect(200);
        world.confirm(id, Some(payment)).await.refused(409, "wrong_state");
    }
    world
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_refused_one_is_found_and_only_its_share_is_settled() {
    let world = split_payment(SKU).await;
    world.confirm("typo", Some("stray")).await.refused(404, "not_found");
    let browser = console(&world, "reservations?q=stray").await;
    browser.see("[aria-label='Refused payments']", "typo No such reservation Not settled").await;
    browser.fill("Id, buyer or payment", SKU).await;
    browser.key(Key::Enter).await;
    browser.see("tbody td:first-child a", "late-2 late-1 o-1").await;

    browser.press("late-1").await;
    browser.see("[aria-label='Refused payments'] tbody tr:only-child", "late-1 It had been released").await;
    browser.press(SKU).await;
    browser.see("[aria-label=Bought] tbody tr:only-child", "o-1").await;
    browser.see("[aria-label='Refused for'] tbody tr:nth-child(2)", "late-2").await;
    browser.press(&format!("Settle {SKU} for late-1")).await;
    browser.see("dialog", &format!("refund only the share of {SKU} that was for late-1")).await;
    browser.see("dialog", "bought o-1. Do not refund that share. It was also refused for late-2 (not settled)").await;
    browser.fill("Note (optional)", MARKUP).await;
    browser.press("Mark as settled").await;
    done(&browser, "The payment is settled").await;

    go(&browser, "payments").await;
    browser.see("tbody tr:nth-child(3):last-child", "Settled by").await;
    browser.control("State").await.select_by_label("Settled").await.unwrap();
    browser.see("tbody tr:only-child", MARKUP).await;
    browser.control("State").await.select_by_label("Any").await.unwrap();
    browser.fill("Payment or reservation", "typo").await;
    browser.key(Key::Enter).await;
    browser.see("tbody tr:only-child", "stray").await;
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_second_settle_says_who_was_first() {
    let world = split_payment("pay-1").await;
    let key = world.sql.call("create_key('admin', 'finance')").await["data"]["key"].take();
    let finance = world.api.with_key(key.as_str().unwrap());
    let settle = async |id: &str| {
        let body = json!({"reservation": id, "note": "refund re_7"});
        finance.post("/v1/unmatched-payments/pay-1/settle", body).await.expect(200);
    };
    let browser = console(&world, "payments").await;
    browser.press("Settle pay-1 for late-1").await;
    browser.fill("Note (optional)", "mine").await;
    settle("late-1").await;
    browser.press("Mark as settled").await;
    browser.see("dialog [role=alert]", "It was settled first by finance on").await;
    browser.see("dialog [role=alert]", r#"with the note "refund re_7". Do not refund it again."#).await;
    browser.press("Cancel").await;
    browser.see("tbody tr:last-child", "refund re_7").await;

    // From a list that is out of date, the dialog's advice to refund is never given.
    settle("late-2").await;
    browser.press("Settle pay-1 for late-2").await;
    done(&browser, "It was settled first by finance").await;
    browser.assert_no_faults().await;
}
