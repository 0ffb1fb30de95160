//! The pages, in a real browser.

mod access;
mod attention;
mod buyer_page;
pub mod driver;
mod files;
mod reservations;
mod sale;
mod stock;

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
