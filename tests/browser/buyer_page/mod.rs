//! The sample buyer page, as a shop would use it: copied to an origin of its own, behind its own backend.

mod choices;
mod device;
mod draws;
mod news;
mod payments;
mod phone;
mod terms;

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use chrono::{TimeDelta, Utc};
use fantoccini::key::Key;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use self::device::DEVICE;
use super::driver::Browser;
use crate::support::{Api, World, eventually};

const SKU: &str = "<img src=x onerror=alert(1)>/#?%2F&鞋";
const BUYER: &str = "<script>alert(2)</script><i>";
const SALE: &str = "<i>drop</i>/#?%2F";
const DRAW: &str = "<svg onload=alert(3)>";

struct Backend {
    api: Api,
    /// None while the buyer is signed out.
    sale: Mutex<Option<&'static str>>,
    tokens: AtomicU32,
}

struct Shop {
    world: World,
    backend: Arc<Backend>,
    browser: Browser,
}

fn encoded(name: &str) -> String {
    utf8_percent_encode(name, NON_ALPHANUMERIC).to_string()
}

async fn file(State(backend): State<Arc<Backend>>, Path(name): Path<String>) -> impl IntoResponse {
    let text = std::fs::read_to_string(format!("{}/src/buyer_page/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let media_type = match name.rsplit('.').next().unwrap() {
        "js" => "text/javascript",
        "css" => "text/css",
        "svg" => "image/svg+xml",
        _ => "text/html",
    };
    let policy =
        format!("default-src 'self'; connect-src 'self' {}; require-trusted-types-for 'script'", backend.api.url);
    let headers = [("content-type", format!("{media_type}; charset=utf-8")), ("content-security-policy", policy)];
    (headers, if name == "clock.js" { format!("{DEVICE}\n{text}") } else { text })
}

/// The first token is no good, and the others are about to expire.
async fn token(State(backend): State<Arc<Backend>>) -> Result<Json<Value>, StatusCode> {
    let sale = backend.sale.lock().unwrap().ok_or(StatusCode::UNAUTHORIZED)?;
    let wanted = json!({"buyer": BUYER, "sale": sale, "ttl_seconds": 25});
    let mut pass = backend.api.post("/v1/buyer-tokens", wanted).await.expect(201);
    if backend.tokens.fetch_add(1, Ordering::Relaxed) == 0 {
        pass = json!({"token": format!("{}x", pass["token"].as_str().unwrap()), "expires_at": "2999-01-01T00:00:00Z"});
    }
    (pass["earmark_url"], pass["sale"], pass["buyer"]) = (json!(backend.api.url), json!(sale), json!(BUYER));
    Ok(Json(pass))
}

async fn pay(State(backend): State<Arc<Backend>>, Json(body): Json<Value>) -> Json<Value> {
    let path = format!("/v1/reservations/{}/confirm", body["reservation"].as_str().unwrap());
    backend.api.post(&path, json!({"payment": "pay-1"})).await.expect(200);
    Json(json!({}))
}

async fn put_sale(world: &World, sale: &str, mut settings: Value) {
    settings["items"] = json!([{"sku": SKU, "quantity": 1}]);
    assert!(world.api.put(&format!("/v1/sales/{}", encoded(sale)), settings).await.status < 300);
}

impl Shop {
    /// The page of a sale of one unit.
    async fn open(settings: Value) -> Self {
        Self::serve(&[], settings).await
    }

    async fn serve(flags: &[&str], settings: Value) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let world = World::with(&[flags, &["--cors-origins", &origin]].concat()).await;
        world.stock(&encoded(SKU), 2).await;
        put_sale(&world, SALE, settings).await;
        let backend =
            Arc::new(Backend { api: world.api.clone(), sale: Mutex::new(Some(SALE)), tokens: AtomicU32::new(0) });
        let routes = Router::new()
            .route("/{name}", get(file))
            .route("/shop/token", post(token))
            .route("/shop/pay", post(pay))
            // A browser stays on the old page after this answer, as it does while a slow one loads.
            .route("/shop/checkout", get(async || StatusCode::NO_CONTENT));
        tokio::spawn(earmark::internals::serve(listener, routes.with_state(backend.clone()), CancellationToken::new()));
        Self { world, backend, browser: Browser::open(&format!("{origin}/index.html")).await }
    }

    async fn ready(&self, label: &str) {
        self.browser.see("button[aria-disabled=false]", label).await;
    }

    async fn press(&self, label: &str) {
        self.ready(label).await;
        self.browser.press(label).await;
    }

    async fn run(&self, script: &str) -> Value {
        self.browser.run(script, &[]).await
    }

    /// As on coming back to the tab, which spares the wait for its next poll.
    async fn look_again(&self) {
        self.run("document.dispatchEvent(new Event('visibilitychange'))").await;
    }

    async fn change_sale(&self, changes: Value) {
        self.world.api.put(&format!("/v1/sales/{}", encoded(SALE)), changes).await.expect(200);
        self.look_again().await;
    }

    /// Adds one unit of each to the sale.
    async fn add_sizes(&self, sizes: &[&str]) {
        for size in sizes {
            self.world.stock(size, 2).await;
        }
        let items: Vec<_> = sizes.iter().map(|size| json!({"sku": size, "quantity": 1})).collect();
        self.change_sale(json!({"items": items})).await;
    }

    async fn choose(&self, size: &str) {
        self.browser.control(size).await.click().await.unwrap();
    }

    async fn sell_to(&self, rival: &str, sku: &str) {
        self.world.reserve(rival, rival, Some(SALE), sku, 1).await.expect(201);
        self.world.confirm(rival, None).await.expect(200);
    }

    /// Reserves on the page, and answers the hold's id.
    async fn hold(&self) -> String {
        self.press("Reserve").await;
        self.browser.see("h2", "held for you").await;
        self.latest_id().await
    }

    async fn latest_id(&self) -> String {
        let latest = "select id from earmark.reservations where id like 'b-%' order by created_at desc limit 1";
        self.world.sql.value(latest).await.as_str().unwrap().to_owned()
    }

    async fn states(&self) -> Value {
        let own =
            "select string_agg(state::text, ' ' order by created_at) from earmark.reservations where id like 'b-%'";
        self.world.sql.value(own).await
    }

    async fn assert_names_stayed_text(&self, sale: &str) {
        for (selector, name) in [("h1", sale), ("#item", SKU), ("footer", BUYER)] {
            self.browser.see(selector, name).await;
        }
        assert_eq!(self.run("return document.querySelectorAll('.sale :is(i, img, svg, script)').length").await, 0);
        self.browser.assert_no_faults().await;
        self.world.assert_audit_clean().await;
    }
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn buys_once_with_a_proof_whatever_is_clicked_lost_or_reloaded() {
    let shop = Shop::open(json!({"proof_of_work": 300, "starts_at": Utc::now() + TimeDelta::hours(3)})).await;
    let Shop { world, browser, backend } = &shop;
    browser.see("#figure", "Opens in 2:5").await;
    browser.see("button[aria-disabled=true]", "Reserve").await;
    let place = shop.run("return primary.offsetTop").await;
    put_sale(world, SALE, json!({"starts_at": null})).await;
    shop.look_again().await;

    shop.ready("Reserve").await;
    assert_eq!(shop.run("return primary.offsetTop").await, place, "the button moved at the opening");
    shop.run("primary.click(); primary.click()").await;
    browser.see("#figure", "Time to pay 1").await;
    let sent = shop.run("return reserves.map(sent => sent.id)").await;
    assert_eq!((sent.as_array().unwrap().len(), shop.states().await), (1, json!("held")));
    shop.press("Let it go").await;
    browser.see("#notice", "was released").await;

    // The next attempt is told to wait, and its retry hangs until a reload takes it up.
    shop.run(
        "reserves.length = 0;
         window.intercept = url => !url.endsWith('/v1/reservations') ? null : reserves.length > 1 ? new Promise(() => {})
            : Promise.resolve(new Response('', {status: 429, headers: {'Retry-After': '2'}}))",
    )
    .await;
    shop.press("Reserve").await;
    browser.see("#notice", "too many requests").await;
    let tries = eventually("it tries again", async || {
        Some(shop.run("return reserves").await).filter(|all| all.get(1).is_some())
    })
    .await;
    assert!(tries[0]["id"] == tries[1]["id"] && tries[0]["id"] != sent[0], "{tries}");
    assert!(tries[1]["at"].as_f64().unwrap() - tries[0]["at"].as_f64().unwrap() >= 2000.0, "{tries}");
    browser.client.refresh().await.unwrap();
    browser.see("h2", "held for you").await;
    assert_eq!(shop.run("return reserves[0].id").await, tries[0]["id"]);

    shop.run("localStorage.clear()").await;
    browser.client.refresh().await.unwrap();
    shop.press("Pay now").await;
    browser.see("h2", "It is yours").await;
    assert_eq!((shop.run("return reserves").await, shop.states().await), (json!([]), json!("released confirmed")));
    assert!(backend.tokens.load(Ordering::Relaxed) > 4, "three loads and a refusal, and no renewal");
    shop.assert_names_stayed_text(SALE).await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn waits_in_a_queue_by_keyboard_through_a_lost_answer_and_a_broken_stream() {
    let shop = Shop::open(json!({"mode": "queue"})).await;
    let Shop { world, browser, .. } = &shop;
    for id in ["first", "second"] {
        world.reserve(id, id, Some(SALE), SKU, 1).await.expect(202);
    }
    shop.ready("Join the queue").await;
    shop.run(
        "window.streams = 0;
         window.intercept = (url, send) => {
            if (url.endsWith('/v1/reservations') && reserves.length === 1) return send().then(() => Promise.reject(new TypeError()));
            if (url.endsWith('/stream') && ++streams === 1) return Promise.resolve(new Response('data: {\"id'));
         }",
    )
    .await;
    browser.key(Key::Tab).await;
    browser.key(Key::Enter).await;
    browser.see("#figure", "Your place 2").await;
    assert_eq!((shop.run("return reserves.length").await, shop.states().await), (json!(2), json!("queued")));
    assert_eq!(shop.run("return document.activeElement.id").await, "heading");

    eventually("it reconnects", async || (shop.run("return streams > 1").await == true).then_some(())).await;
    world.release("second").await.expect(200);
    browser.see("h2", "You are next").await;
    shop.press("Leave the queue").await;
    browser.see("#notice", "no longer in the queue").await;
    shop.press("Join the queue").await;
    browser.see("#figure", "Your place 1").await;
    world.release("first").await.expect(200);
    browser.see("h2", "held for you").await;
    assert_eq!(shop.states().await, "released held");

    world.age_holds(1000).await;
    shop.look_again().await;
    browser.see("#notice", "Your time to pay ran out").await;
    shop.assert_names_stayed_text(SALE).await;
}

#[tokio::test]
#[ignore = "needs chromium and chromedriver"]
async fn is_offered_the_waitlist_and_enters_a_draw() {
    let shop = Shop::open(json!({})).await;
    let Shop { world, browser, backend } = &shop;
    // A rival overtakes the request on its way.
    shop.run(
        "window.intercept = (url, send) => !url.endsWith('/v1/reservations') || window.arrive ? null
            : new Promise(resolve => window.arrive = () => resolve(send()))",
    )
    .await;
    shop.press("Reserve").await;
    eventually("it is sent", async || (shop.run("return 'arrive' in window").await == true).then_some(())).await;
    world.reserve("rival", "rival", Some(SALE), SKU, 1).await.expect(201);
    shop.run("arrive()").await;
    browser.see("#notice", "just ahead of you").await;
    shop.press("Join the waitlist").await;
    browser.see("#figure", "Your place 1").await;
    world.confirm("rival", None).await.expect(200);
    browser.see("#notice", "before your turn came").await;
    browser.see("h2", "Sold out").await;

    put_sale(world, DRAW, json!({"mode": "draw", "draws_at": Utc::now() + TimeDelta::hours(2)})).await;
    shop.assert_names_stayed_text(SALE).await;
    *backend.sale.lock().unwrap() = None;
    browser.client.refresh().await.unwrap();
    browser.see("#notice", "Please sign in").await;
    assert!(browser.faults().await.iter().all(|fault| fault.contains("/shop/token")));
    *backend.sale.lock().unwrap() = Some(DRAW);
    shop.press("Try again").await;
    shop.press("Enter the draw").await;
    browser.see("h2", "You have entered the draw").await;
    browser.see("#figure", "The draw is in 1:5").await;
    put_sale(world, DRAW, json!({"draws_at": "2000-01-01T00:00:00Z"})).await;
    browser.see("h2", "held for you").await;
    assert_eq!(shop.states().await, "rejected held");
    shop.assert_names_stayed_text(DRAW).await;
}
