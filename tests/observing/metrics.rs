//! What `/metrics` says, and to whom.

use std::collections::BTreeSet;

use serde_json::json;

use super::new_key;
use super::scrape::Scrape;
use crate::delivery::receiver::{Answer, Receiver};
use crate::support::{Reply, World};

const DOCS: &str = include_str!("../../docs/monitoring.md");

fn of_default(name: &str) -> String {
    format!(r#"earmark_{name}{{shop="default"}}"#)
}

#[tokio::test]
async fn requests_are_counted_by_route_and_outcome_and_batches_by_size() {
    let world = World::without_workers().await;
    world.stock("SECRET", 1).await;
    for id in ["secret-1", "secret-1", "secret-2", "secret-3"] {
        world.reserve(id, "secret-buyer", None, "SECRET", 1).await;
    }
    world.confirm("secret-1", None).await.expect(200);
    world.api.post("/v1/reservations", json!({"secret": 1})).await.refused(400, "invalid_request");
    world.api.get("/secret").await.refused(404, "not_found");
    world.api.with_key("secret").get("/v1/items").await.refused(401, "unauthorized");

    let scrape = Scrape::of(&world.api).await;
    let reserves = r#"shop="default",method="POST",route="/v1/reservations""#;
    let confirms = r#"shop="default",method="POST",route="/v1/reservations/{id}/confirm""#;
    for (series, value) in [
        (format!(r#"requests_total{{{reserves},outcome="ok"}}"#), 1),
        (format!(r#"requests_total{{{reserves},outcome="replayed"}}"#), 1),
        (format!(r#"requests_total{{{reserves},outcome="sold_out"}}"#), 2),
        (format!(r#"requests_total{{{reserves},outcome="invalid_request"}}"#), 1),
        (format!(r#"requests_total{{{confirms},outcome="ok"}}"#), 1),
        (format!("request_duration_seconds_count{{{reserves}}}"), 5),
        (r#"batch_size_sum{shop="default",kind="reserve"}"#.into(), 4),
        (r#"batch_wait_seconds_count{shop="default",kind="confirm"}"#.into(), 1),
        (r#"pool_wait_seconds_count{share="reserves"}"#.into(), 4),
        (r#"keyless_requests_total{outcome="not_found"}"#.into(), 1),
        (r#"keyless_requests_total{outcome="unauthorized"}"#.into(), 1),
        ("pool_limit".into(), 16),
    ] {
        assert_eq!(scrape.value(&format!("earmark_{series}")), Some(value.into()), "{series} in\n{}", scrape.text);
    }
    assert!(!scrape.text.to_lowercase().contains("secret") && scrape.text.ends_with("# EOF\n"), "{}", scrape.text);
}

#[tokio::test]
async fn it_takes_an_admin_or_a_read_key() {
    let world = World::without_workers().await;
    for (role, status) in [("admin", 200), ("read", 200), ("checkout", 403), ("stock", 403)] {
        assert_eq!(new_key(&world, role, "default").await.0.get("/metrics").await.status, status, "{role}");
    }
    world.api.with_key("unknown").get("/metrics").await.refused(401, "unauthorized");
    world.api.get("/metrics?shop=other").await.refused(400, "invalid_request");
}

#[tokio::test]
async fn a_shop_sees_its_own_series_and_only_default_sees_those_of_the_process() {
    let world = World::without_workers().await;
    let name = r#"the "other" \ 鞋"#;
    world.sql.call(&format!("create_shop('{name}')")).await;
    let (other, _) = new_key(&world, "admin", name).await;
    world.stock("A", 1).await;
    world.reserve("o", "u", None, "A", 1).await.expect(201);
    other.post("/v1/reservations/o/confirm", json!({})).await.refused(404, "not_found");

    let (theirs, ours) = (Scrape::of(&other).await, Scrape::of(&world.api).await);
    let label = r#"shop="the \"other\" \\ 鞋""#;
    let unlabelled: Vec<_> = theirs.series().filter(|(series, _)| !series.contains(label)).collect();
    assert_eq!(unlabelled, [("earmark_breaker_open", 0.0)]);
    assert_eq!(theirs.value(&format!("earmark_unsequenced_events{{{label}}}")), Some(0.0));
    assert!(theirs.text.contains("confirm") && !theirs.text.contains(r#""reserve""#), "{}", theirs.text);
    assert!(!["other", "confirm", "not_found"].iter().any(|theirs| ours.text.contains(theirs)), "{}", ours.text);
}

#[tokio::test]
async fn lag_shows_while_the_background_work_is_not_done() {
    let world = World::without_workers().await;
    world.stock("A", 1).await;
    world.reserve("o", "u", None, "A", 1).await.expect(201);
    world.age_holds(1000).await;
    world.stock("B", 1).await;
    world.api.put("/v1/sales/drop", json!({"mode": "queue", "items": [{"sku": "B", "quantity": 1}]})).await.expect(201);
    world.reserve("waits", "u", Some("drop"), "B", 1).await.expect(202);
    let scrape = Scrape::of(&world.api).await;
    assert_eq!(scrape.value(&of_default("overdue_holds")), Some(1.0), "{}", scrape.text);
    assert!(scrape.value(&of_default("expiry_lag_seconds")) >= Some(100.0));
    for name in ["unsequenced_events", "event_lag_seconds", "waiting_buyers", "line_lag_seconds"] {
        assert!(scrape.value(&of_default(name)) > Some(0.0), "{name}");
    }

    world.sql.run("call earmark.maintain()").await;
    let scrape = Scrape::until(&world.api, &of_default("overdue_holds"), 0.0).await;
    for name in ["expiry_lag_seconds", "waiting_buyers", "line_lag_seconds"] {
        assert_eq!(scrape.value(&of_default(name)), Some(0.0), "{name}");
    }
}

#[tokio::test]
async fn a_failing_webhook_shows_and_every_series_is_in_the_manual() {
    let world = World::with(&["--webhook-allow-private"]).await;
    let receiver = Receiver::always(Answer::Status(500)).await;
    world.stock("A", 5).await;
    world.api.post("/v1/webhooks", json!({"url": receiver.url, "types": ["reservation.held"]})).await.expect(201);
    world.reserve("o", "u", None, "A", 1).await.expect(201);
    let scrape = Scrape::until(&world.api, &of_default("delivery_retrying_events"), 1.0).await;

    let names = scrape.text.lines().filter_map(|line| line.strip_prefix("# TYPE earmark_")?.split(' ').next());
    let is_documented = |name: &&str| DOCS.contains(&format!("`{name}`")) || DOCS.contains(&format!("`{name}_total`"));
    assert_eq!(names.filter(|name| !is_documented(name)).collect::<BTreeSet<_>>(), BTreeSet::new());
}

#[tokio::test]
async fn a_buyers_requests_count_for_the_shop_and_made_up_methods_add_no_series() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 1).await;
    let token = world.api.post("/v1/buyer-tokens", json!({"buyer": "u", "sale": "drop"})).await.expect(201);
    let buyer = world.api.with_key(token["token"].as_str().unwrap());
    let body = json!({"id": "o", "lines": [{"sku": "A"}]});
    buyer.post("/v1/reservations", body).await.expect(201);
    for method in ["BREW", "STIR"] {
        Reply::to(buyer.request(method.parse().unwrap(), "/v1/reservations")).await.refused(403, "forbidden");
    }

    let scrape = Scrape::of(&world.api).await;
    for (method, outcome, count) in [("POST", "ok", 1.0), ("other", "forbidden", 2.0)] {
        let labels = format!(r#"shop="default",method="{method}",route="/v1/reservations",outcome="{outcome}""#);
        assert_eq!(scrape.value(&format!("earmark_requests_total{{{labels}}}")), Some(count), "{}", scrape.text);
    }
}
