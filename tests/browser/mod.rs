//! The pages, in a real browser.

mod access;
mod adoption;
mod attention;
mod buyer_page;
mod buyers;
mod codes;
pub mod driver;
mod files;
mod forms;
mod imports;
mod kits;
mod orders;
mod payments;
mod removal;
mod reservations;
mod sale;
mod sale_items;
mod sale_results;
mod sale_terms;
mod sales;
mod stock;
mod webhooks;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use self::driver::Browser;
use crate::support::{ADMIN_KEY, World};

/// Markup, and all that has a meaning in a URL.
const SKU: &str = "../<img src=x onerror=alert(1)>/#?%2F&鞋";
const MARKUP: &str = "<script>alert(1)</script><i>";

fn encoded(name: &str) -> String {
    utf8_percent_encode(name, NON_ALPHANUMERIC).to_string()
}

async fn sign_in(browser: &Browser, key: &str) {
    browser.fill("API key", key).await;
    browser.press("Sign in").await;
    browser.see("nav", "Sales").await;
}

/// The console at one of its addresses, with an admin key.
async fn console(world: &World, address: &str) -> Browser {
    let browser = Browser::open(&format!("{}/#/{address}", world.api.url)).await;
    sign_in(&browser, ADMIN_KEY).await;
    browser
}

async fn go(browser: &Browser, address: &str) {
    browser.run("location.hash = arguments[0]", &[format!("#/{address}").into()]).await;
}

/// Sets a field without typing, which for a time depends on the locale, and for a long text is slow.
async fn set_value(browser: &Browser, label: &str, value: &str) {
    let control = serde_json::to_value(browser.control(label).await).unwrap();
    let script = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('change'))";
    browser.run(script, &[control, value.into()]).await;
}

/// Waits until a dialog has done its work and closed.
async fn done(browser: &Browser, toast: &str) {
    browser.see("body:not(:has(dialog)) #toasts", toast).await;
}

/// The next write is carried out, and its answer is lost on the way back.
async fn lose_next_answer(browser: &Browser) {
    let script = "const real = fetch;
        window.fetch = async (path, options) => {
            const answer = await real(path, options);
            if (!options.method) return answer;
            window.fetch = real;
            throw new TypeError('lost');
        };";
    browser.run(script, &[]).await;
}
