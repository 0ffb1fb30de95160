//! Keys, roles and the page's own guards.

use chrono::{Duration, Utc};
use nix::sys::signal::Signal;
use serde_json::json;

use super::driver::Browser;
use super::{console, go, sign_in};
use crate::support::{ADMIN_KEY, World, eventually};

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn the_page_offers_what_the_role_allows_until_the_key_is_revoked() {
    let world = World::new().await;
    world.sale("drop", "A", 5).await;
    for id in ["held", "paid"] {
        world.reserve(id, id, Some("drop"), "A", 1).await.expect(201);
    }
    world.confirm("paid", None).await.expect(200);
    let browser = Browser::open(&world.api.url).await;
    browser.fill("API key", "wrong").await;
    browser.press("Sign in").await;
    browser.see("[role=alert]", "unknown or revoked").await;

    let pages =
        [("sales/drop", "drop"), ("items/A", "A"), ("reservations/held", "held"), ("reservations/paid", "paid")];
    let offers = [
        ("read", ["", "", "", ""]),
        ("checkout", ["", "", "Release", "Ship Exchange Refund"]),
        ("stock", ["", "Adjust Count Edit Delete", "", "Ship Exchange Refund"]),
    ];
    for (role, actions) in offers {
        let key = world.sql.call(&format!("create_key('{role}')")).await["data"].take();
        sign_in(&browser, key["key"].as_str().unwrap()).await;
        browser.see(".who", &format!("default · {role}")).await;
        assert!(!browser.text("nav").await.contains("Webhooks"));
        go(&browser, "new-sale").await;
        browser.see("h1", "Not allowed").await;
        for ((address, title), actions) in pages.iter().zip(actions) {
            go(&browser, address).await;
            browser.see("main:has(> .page > .page:not([hidden])) h1", title).await;
            assert_eq!(browser.text(".heading .actions").await, actions, "{role} at {address}");
        }
        world.sql.call(&format!("revoke_key('{}')", key["id"].as_str().unwrap())).await;
        browser.see(".sign-in [role=alert]", "unknown or revoked").await;
        assert_eq!(browser.run("return sessionStorage.length + localStorage.length", &[]).await, 0);
    }
    browser.assert_no_faults().await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn it_copes_with_a_wrong_clock_a_phone_and_an_outage_and_refuses_markup() {
    let mut world = World::new().await;
    let long = "W".repeat(255);
    world.sale(&long, &long, 5).await;
    let ends_at = Utc::now() + Duration::hours(3 * 24 + 12);
    world.api.put(&format!("/v1/sales/{long}"), json!({"ends_at": ends_at})).await.expect(200);
    world.reserve(&long, &long, Some(&long), &long, 1).await.expect(201);

    let browser = console(&world, "").await;
    browser.press("Sign out").await;
    browser.run("const real = Date.now; Date.now = () => real() + 9e8", &[]).await;
    sign_in(&browser, ADMIN_KEY).await;
    browser.see("tbody", "Ends in 3d").await;

    browser.client.set_window_size(500, 800).await.unwrap();
    for address in
        ["items", "reservations", &format!("items/{long}"), &format!("reservations/{long}"), &format!("sales/{long}")]
    {
        go(&browser, address).await;
        browser.see("tbody", &long).await;
        let overflow = "return document.documentElement.scrollWidth - document.documentElement.clientWidth";
        assert_eq!(browser.run(overflow, &[]).await, 0, "{address}");
    }

    world.process.signal(Signal::SIGKILL);
    world.process.wait().await;
    browser.see("main [role=alert]", "Earmark cannot be reached").await;
    browser.see(".stale .tiles", "Held 1").await;
    browser.assert_no_faults().await;

    // This also shows that the other tests would see a violation.
    let write_markup = "try { document.body.innerHTML = '<i>'; } catch (error) { return error.name; }";
    assert_eq!(browser.run(write_markup, &[]).await, "TypeError");
    browser.run("document.body.setAttribute('style', 'color: red')", &[]).await;
    let faults = eventually("the violation is logged", async || {
        Some(browser.faults().await.concat()).filter(|faults| faults.contains("style-src"))
    });
    assert!(faults.await.contains("Content Security Policy"));
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn a_reload_during_an_outage_comes_back_by_itself() {
    let world = World::new().await;
    world.sale("drop", "A", 5).await;
    world.reserve("o-1", "ann", Some("drop"), "A", 1).await.expect(201);
    let browser = console(&world, "sales/drop").await;
    browser.cut_off(&["*/v1/*"]).await;
    browser.client.refresh().await.unwrap();
    browser.see("main", "Waiting for Earmark Earmark cannot be reached").await;
    browser.cut_off(&[]).await;
    browser.see(".tiles", "Available 4 of 5 units").await;

    // These pages read only once.
    for (address, text) in [("items", "In sales"), ("edit-sale/drop", "Seconds to pay"), ("reservations?q=ann", "o-1")]
    {
        browser.cut_off(&["*/v1/*"]).await;
        go(&browser, "nowhere").await;
        browser.see("h1", "No such page").await;
        go(&browser, address).await;
        browser.see("main [role=alert]", "Earmark cannot be reached").await;
        browser.cut_off(&[]).await;
        browser.see("main", text).await;
        assert_eq!(browser.text("main [role=alert]").await, "", "{address}");
    }
    browser.assert_no_faults().await;
}
