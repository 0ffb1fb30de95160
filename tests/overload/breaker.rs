//! While the database is down every request is `busy`, and nothing less than that opens the breaker.

use futures_util::future::join_all;
use serde_json::json;

use super::proxy::{HELD_UP, Mode, Proxy};
use crate::observing::new_key;
use crate::observing::scrape::Scrape;
use crate::support::{Reply, World, eventually};

const OPEN: &str = "earmark_breaker_open";
const OPENINGS: &str = "earmark_breaker_openings_total";

async fn read_held_up(world: &World) -> Reply {
    world.api.get(&format!("/v1/reservations?buyer={HELD_UP}")).await
}

/// Leaves four idle connections in the pool.
async fn fill_pool(world: &World, proxy: &Proxy) {
    tokio::join!(join_all((0..4).map(|_| read_held_up(world))), async {
        proxy.until_holding(4).await;
        proxy.let_through();
    });
}

async fn assert_all_work(world: &World) {
    join_all((0..12).map(async |n| {
        let id = format!("after-{n}");
        world.reserve(&id, "u", None, "A", 1).await.expect(201);
        assert_eq!(world.state(&id).await, "held");
        world.confirm(&id, None).await.expect(200);
    }))
    .await;
    world.assert_audit_clean().await;
}

async fn outlasts(outage: Mode) {
    let (world, proxy) = Proxy::world(&[]).await;
    world.stock("A", 100).await;
    fill_pool(&world, &proxy).await;
    assert_eq!(Scrape::of(&world.api).await.value(OPEN), Some(0.0));

    proxy.switch(outage);
    world.reserve("o", "u", None, "A", 1).await.refused(503, "busy");
    Scrape::until(&world.api, OPEN, 1.0).await;
    let tries_before = proxy.accepted();
    for _ in 0..20 {
        let (reserve, confirm) = (world.reserve("o", "u", None, "A", 1).await, world.confirm("o", None).await);
        for reply in [reserve, confirm, world.api.get("/v1/items/A").await, world.api.get("/readyz").await] {
            assert_eq!(reply.headers["retry-after"], "1");
            reply.refused(503, "busy");
        }
    }
    assert!(proxy.accepted() - tries_before < 60, "requests still try to connect");

    proxy.switch(Mode::Pass);
    assert_eq!(Scrape::until(&world.api, OPEN, 0.0).await.value(OPENINGS), Some(1.0));
    assert_all_work(&world).await;
}

#[tokio::test]
async fn a_database_that_refuses_opens_it_until_it_is_back() {
    outlasts(Mode::Refuse).await;
}

#[tokio::test]
async fn a_database_that_hangs_opens_it_until_it_is_back() {
    outlasts(Mode::Hang).await;
}

#[tokio::test]
async fn a_database_that_is_slow_to_connect_to_is_not_down() {
    let (world, proxy) = Proxy::world(&["--no-workers"]).await;
    proxy.switch(Mode::Refuse);
    eventually("it opens", async || world.process.printed().contains("the database is down").then_some(())).await;
    proxy.switch(Mode::Distant);
    eventually("it closes", async || world.process.printed().contains("the database is back").then_some(())).await;
    world.api.put("/v1/items/A", json!({})).await.expect(201);
}

#[tokio::test]
async fn connections_to_a_server_that_was_silently_replaced_are_all_dropped() {
    let (world, proxy) = Proxy::world(&["--no-workers"]).await;
    world.stock("A", 100).await;
    fill_pool(&world, &proxy).await;
    proxy.switch(Mode::Pass);
    world.reserve("o", "u", None, "A", 1).await.refused(503, "busy");
    assert_all_work(&world).await;
}

#[tokio::test]
async fn a_pool_that_is_used_up_does_not_open_it() {
    let (world, proxy) = Proxy::world(&["--no-workers", "--pool-size", "1"]).await;
    let (slow, ()) = tokio::join!(read_held_up(&world), async {
        proxy.until_holding(1).await;
        world.confirm("o", None).await.refused(503, "busy");
        proxy.let_through();
    });
    slow.expect(200);
    let scrape = Scrape::of(&world.api).await;
    assert_eq!(scrape.value(OPENINGS), Some(0.0));
    assert!(scrape.value(r#"earmark_pool_timeouts_total{share="any"}"#) >= Some(1.0), "{}", scrape.text);
}

#[tokio::test]
async fn killed_backends_fail_their_own_requests_and_do_not_open_it() {
    let (world, proxy) = Proxy::world(&["--no-workers"]).await;
    world.stock("A", 100).await;
    let kill = "select pg_terminate_backend(pid, 30000) from pg_stat_activity where datname = current_database()
                and backend_type = 'client backend' and pid <> pg_backend_pid() and application_name !~ 'citus'";
    let (killed, ()) = tokio::join!(read_held_up(&world), async {
        proxy.until_holding(1).await;
        world.sql.run(kill).await;
    });
    killed.refused(503, "busy");
    assert_all_work(&world).await;
    assert_eq!(Scrape::of(&world.api).await.value(OPENINGS), Some(0.0));
}

#[tokio::test]
async fn during_an_outage_metrics_answer_those_who_were_scraping() {
    let (world, proxy) = Proxy::world(&["--no-workers"]).await;
    let [(scraper, _), (revoked, id), (newcomer, _)] =
        join_all([(); 3].map(|()| new_key(&world, "read", "default"))).await.try_into().ok().unwrap();
    Scrape::of(&scraper).await;
    Scrape::of(&revoked).await;
    world.sql.call(&format!("revoke_key('{id}')")).await;
    let is_refused = async || (revoked.get("/metrics").await.status == 401).then_some(());
    eventually("the key is refused", is_refused).await;

    proxy.switch(Mode::Refuse);
    let is_forgotten = async || (revoked.get("/metrics").await.status == 503).then_some(());
    eventually("no key can be checked", is_forgotten).await;
    newcomer.get("/metrics").await.refused(503, "busy");
    let scrape = Scrape::until(&scraper, r#"earmark_database_read{shop="default"}"#, 0.0).await;
    assert!(scrape.value("earmark_connections").is_some() && !scrape.text.contains("lag"), "{}", scrape.text);
}
