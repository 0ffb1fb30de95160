//! The buyer's device, as a test can steer it: its network, its timers and its screen.

use std::time::{Duration, Instant};

use axum::http::Method;
use fantoccini::wd::WebDriverCompatibleCommand;
use reqwest::Url;
use serde_json::{Value, json};

use super::Shop;

/// Runs before the page's own code. The device's clock is a day ahead, and `intercept` can stand in for the network.
pub const DEVICE: &str = "
    const [realNow, realFetch, realTimeout, realClear] = [Date.now, fetch, setTimeout, clearTimeout];
    window.aheadMs = 86_400_000;
    Date.now = () => realNow() + aheadMs;
    window.reserves = [];
    window.fetch = (url, options) => {
        if (url.endsWith('/v1/reservations')) reserves.push({id: JSON.parse(options.body).id, at: performance.now()});
        return window.intercept?.(url, () => realFetch(url, options)) ?? realFetch(url, options);
    };
    const timers = new Map();
    const ring = id => { const timer = timers.get(id); timers.delete(id); timer?.callback(); };
    window.setTimeout = (callback, ms) => {
        const id = realTimeout(() => window.timersStand || ring(id), ms);
        timers.set(id, {callback, ms});
        return id;
    };
    window.clearTimeout = id => { timers.delete(id); realClear(id); };
    window.ringUpTo = longest => [...timers].forEach(([id, {ms}]) => ms <= longest && ring(id));";

impl Shop {
    /// From now on, the page's waits end only by `skip_waits`, so no test depends on how long a step takes.
    pub async fn stop_timers(&self) {
        self.run("window.timersStand = true").await;
    }

    /// Ends each wait of up to so many seconds, until the expression is true. A longer one never ends.
    pub async fn skip_waits(&self, seconds: u32, until: &str) {
        let script = format!("if ({until}) return true; ringUpTo({seconds} * 1000)");
        let started = Instant::now();
        while self.run(&script).await != true {
            if started.elapsed() > Duration::from_secs(90) {
                panic!("gave up on {until}. The page says: {}", self.browser.text("body").await);
            }
            // Any faster, and the page's requests would reach the buyer's rate limit.
            tokio::time::sleep(Duration::from_millis(150)).await;
        }
    }

    pub async fn wait_until(&self, expression: &str) {
        self.skip_waits(0, expression).await;
    }

    /// Keeps each heading from now on in `headings`, however briefly it shows.
    pub async fn record_headings(&self) {
        self.run(
            "window.headings = [];
             new MutationObserver(() => headings.push(heading.textContent)).observe(heading, {childList: true})",
        )
        .await;
    }

    pub async fn use_small_phone(&self) {
        let screen = json!({"width": 375, "height": 553, "deviceScaleFactor": 1, "mobile": true});
        self.browser.client.issue_cmd(DevTools("Emulation.setDeviceMetricsOverride", screen)).await.unwrap();
    }
}

/// WebDriver itself cannot make a window as narrow as a phone.
#[derive(Debug)]
struct DevTools(&'static str, Value);

impl WebDriverCompatibleCommand for DevTools {
    fn endpoint(&self, base: &Url, session: Option<&str>) -> Result<Url, <Url as std::str::FromStr>::Err> {
        base.join(&format!("session/{}/goog/cdp/execute", session.unwrap()))
    }

    fn method_and_body(&self, _: &Url) -> (Method, Option<String>) {
        (Method::POST, Some(json!({"cmd": self.0, "params": self.1}).to_string()))
    }
}
