//! `earmark restore --replace`.

use std::collections::HashMap;

use nix::sys::signal::Signal;
use reqwest::Method;
use serde_json::{Value, json};

use super::{feed, of_type, open_sale, reserve, sale_state};
use crate::release::site::{Site, listening, succeeds};
use crate::support::internals::{clock, stored};
use crate::support::{ADMIN_KEY, Api, Process, Reply};

async fn serve(site: &Site) -> (Process, Api) {
    listening(site.command("serve --no-workers --webhook-allow-private").env("EARMARK_ADMIN_KEY", ADMIN_KEY)).await
}

async fn restore(site: &Site, mut process: Process, file: &str) -> Value {
    process.signal(Signal::SIGTERM);
    process.wait().await;
    let output = site.command("restore --replace --json").arg(file).output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

async fn sql(site: &Site, query: &str) -> String {
    let output = site.command("psql -XAtc").arg(query).output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

async fn webhook(api: &Api, name: &str) -> String {
    let made = api.post_once("/v1/webhooks", json!({"url": format!("http://127.0.0.1:9/{name}")})).await.expect(201);
    format!("/v1/webhooks/{}", made["id"].as_str().unwrap())
}

async fn disable(api: &Api, webhook: &str) {
    Reply::to(api.request(Method::PATCH, webhook).json(&json!({"enabled": false}))).await.expect(200);
}

#[tokio::test]
async fn no_id_or_position_is_used_twice_and_a_reader_that_is_ahead_is_told() {
    let site = Site::new();
    let (mut process, mut api) = serve(&site).await;
    open_sale(&api, "drop", json!({})).await;
    api.put("/v1/consumers/erp", json!({"from_now": true})).await.expect(201);
    let kept = feed(&api).await;
    site.run("backup shop").await;

    let mut seen = HashMap::new();
    let mut lost: Vec<String> = Vec::new();
    for round in 0..3 {
        for n in 0..=2 * round {
            api.post_once("/v1/items/drop-item/adjustments", json!({"delta": 1 + n})).await.expect(200);
        }
        let events = feed(&api).await;
        assert_eq!(events[..kept.len()], kept);
        for event in &events {
            for name in ["id", "sequence"] {
                assert_eq!(seen.entry(event[name].to_string()).or_insert(event.clone()), event);
            }
        }
        for position in &lost {
            for query in ["", "&wait=1"] {
                let told = api.get(&format!("/v1/events?after={position}{query}")).await.refused(410, "events_lost");
                assert_eq!(told["resume_after"], kept.len().to_string());
            }
            api.post("/v1/consumers/erp/acknowledge", json!({"through": position})).await.refused(410, "events_lost");
        }
        let rest = api.get("/v1/consumers/erp/events").await.expect(200);
        assert_eq!(rest["data"].as_array().unwrap()[..], events[kept.len()..]);
        let consumer = api.get("/v1/consumers/erp").await.expect(200);
        assert_eq!((&consumer["lag"], &consumer["pruned"]), (&json!(events.len() - kept.len()), &json!(false)));
        assert_eq!(api.get("/v1/audit").await.expect(200)["findings"], json!([]));
        if round > 0 {
            assert_eq!(events[kept.len()]["data"], json!({"cause": "restore", "kept_through": kept.len().to_string()}));
            assert!(succeeds(&mut site.command("events tail --no-follow")).await.contains("shop.restored"));
        }
        lost.push(rest["next"].as_str().unwrap().to_owned());
        restore(&site, process, "shop").await;
        (process, api) = serve(&site).await;
    }

    // Retention removes all that came before the restore, and the consumer has missed nothing.
    sql(&site, &clock::year_old_events(1000)).await;
    sql(&site, "select earmark.set_retention(event_days => 1)").await;
    sql(&site, "call earmark.maintain()").await;
    assert_eq!(feed(&api).await[0]["type"], "earmark.shop.restored");
    assert_eq!(api.get("/v1/consumers/erp").await.expect(200)["pruned"], false);
    assert_eq!(api.get("/v1/consumers/erp/events").await.expect(200)["data"][0]["type"], "earmark.shop.restored");
}

#[tokio::test]
async fn one_command_resumes_what_the_restore_stopped_and_only_that() {
    let site = Site::new();
    let (process, api) = serve(&site).await;
    for sale in ["ended-since", "paused-before", "paused-after"] {
        open_sale(&api, sale, json!({})).await;
    }
    api.post("/v1/sales/paused-before/pause", json!({})).await.expect(200);
    let hooks = [webhook(&api, "on").await, webhook(&api, "off-before").await, webhook(&api, "off-after").await];
    disable(&api, &hooks[1]).await;
    site.run("backup shop").await;
    api.post("/v1/sales/ended-since/end", json!({})).await.expect(200);

    restore(&site, process, "shop").await;
    let (_process, api) = serve(&site).await;
    reserve(&api, "again", "ended-since").await.refused(409, "sale_paused");
    assert_eq!(api.get(&hooks[0]).await.expect(200)["disabled_reason"], "restored");
    assert_eq!(api.get("/v1/health").await.expect(200)["restore_cause"], "restore");
    let doctor = site.command("doctor").output().await.unwrap();
    assert!(!doctor.status.success() && String::from_utf8_lossy(&doctor.stdout).contains("earmark resume"));

    api.post("/v1/sales/paused-after/pause", json!({})).await.expect(200);
    disable(&api, &hooks[2]).await;
    assert!(succeeds(&mut site.command("resume")).await.contains("ended-since"));
    for (n, sale) in ["ended-since", "paused-before", "paused-after"].into_iter().enumerate() {
        assert_eq!(sale_state(&api, sale).await, if n == 0 { "open" } else { "paused" });
        assert_eq!(api.get(&hooks[n]).await.expect(200)["enabled"], n == 0);
    }
    assert_eq!(api.get("/v1/health").await.expect(200)["restored_at"], Value::Null);
    let again = api.post("/v1/restore/resume", json!({})).await;
    assert!(again.replayed());
    assert_eq!(again.expect(200), json!({"sales": [], "endpoints": []}));
}

#[tokio::test]
async fn a_seed_that_may_be_public_is_replaced() {
    let site = Site::new();
    let (process, api) = serve(&site).await;
    let mut hashes = HashMap::new();
    for sale in ["due", "drawn-early", "later"] {
        open_sale(&api, sale, json!({"mode": "draw", "draws_at": "2100-01-01T00:00:00Z"})).await;
        hashes.insert(sale, api.get(&format!("/v1/sales/{sale}")).await.expect(200)["draw"]["seed_hash"].take());
    }
    sql(&site, &clock::sale_time("due", "draws_at", "now()")).await;
    site.run("backup shop").await;
    sql(&site, "select earmark.put_sale('drawn-early', draws_at => now())").await;

    restore(&site, process, "shop").await;
    let (_process, api) = serve(&site).await;
    sql(&site, "call earmark.maintain()").await;
    let events = feed(&api).await;
    for (sale, before) in hashes {
        let draw = api.get(&format!("/v1/sales/{sale}")).await.expect(200)["draw"].take();
        assert_eq!((draw["seed_hash"] == before, &draw["seed"]), (sale == "later", &Value::Null), "{sale}");
        let told = of_type(&events, "sale.reseeded").into_iter().filter(|event| event["subject"] == sale);
        let told: Vec<_> = told.map(|event| event["data"]["draw"].clone()).collect();
        assert_eq!(told, if sale == "later" { vec![] } else { vec![draw] });
    }
}

#[tokio::test]
async fn what_was_revoked_deleted_blocked_or_owed_stays_so_and_the_rest_is_saved() {
    let site = Site::new();
    let (process, api) = serve(&site).await;
    open_sale(&api, "drop", json!({})).await;
    reserve(&api, "left", "drop").await.expect(201);
    let key: Value = serde_json::from_str(&sql(&site, "select data from earmark.create_key('read')").await).unwrap();
    let secret = sql(&site, "select data ->> 'id' from earmark.create_signing_secret()").await;
    let (deleted, rotated) = (webhook(&api, "deleted").await, webhook(&api, "rotated").await);
    site.run("backup shop").await;

    sql(&site, &format!("select earmark.revoke_key('{}')", key["id"].as_str().unwrap())).await;
    sql(&site, &format!("select earmark.revoke_signing_secret('{secret}'), earmark.block_buyer('bot')")).await;
    assert!(api.request(Method::DELETE, &deleted).send().await.unwrap().status().is_success());
    let rotation = api.post_once(&format!("{rotated}/rotate-secret"), json!({})).await.expect(200);
    reserve(&api, "since", "drop").await.expect(201);
    for id in ["left", "since"] {
        api.post(&format!("/v1/reservations/{id}/release"), json!({})).await.expect(200);
        let payment = json!({"payment": format!("pay-{id}")});
        api.post(&format!("/v1/reservations/{id}/confirm"), payment).await.refused(409, "wrong_state");
    }
    reserve(&api, "pending", "drop").await.expect(201);
    let stale = json!({"payment": "pay-pending", "expected_version": 2});
    api.post("/v1/reservations/pending/confirm", stale).await.refused(409, "stale_version");
    let newer = webhook(&api, "newer").await;
    let owed = api.get("/v1/unmatched-payments").await.expect(200);

    let saved = restore(&site, process, "shop").await["saved"].take();
    let (mut process, mut api) = serve(&site).await;
    // The second time, the database that is replaced has itself been restored.
    for _ in 0..2 {
        api.with_key(key["key"].as_str().unwrap()).get("/v1/items").await.refused(401, "unauthorized");
        let live = format!("select count(*) from earmark.signing_secrets where id = '{secret}' and revoked_at is null");
        assert_eq!(sql(&site, &live).await, "0");
        api.get(&deleted).await.refused(404, "not_found");
        assert_eq!(sql(&site, stored::WEBHOOK_SECRETS).await, rotation["secret"]);
        reserve(&api, "bot", "drop").await.refused(403, "forbidden");
        assert_eq!(api.get("/v1/unmatched-payments").await.expect(200), owed);
        let strays = api.get("/v1/unmatched-payments?code=not_found").await.expect(200);
        assert_eq!(strays["data"][0]["payment"], "pay-pending");
        let announced = feed(&api).await;
        assert_eq!(of_type(&announced, "payment.unmatched").len(), 2, "it may not have been delivered before");
        // It may have been refunded, so it must not buy the hold that has come back.
        api.post("/v1/reservations/left/confirm", json!({"payment": "pay-left"})).await.refused(409, "wrong_state");
        restore(&site, process, "shop").await;
        (process, api) = serve(&site).await;
    }

    restore(&site, process, saved.as_str().unwrap()).await;
    let (_process, api) = serve(&site).await;
    api.get("/v1/reservations/since").await.expect(200);
    api.get(&newer).await.expect(200);
}

#[tokio::test]
async fn a_database_that_cannot_be_saved_is_replaced_only_on_request() {
    let site = Site::new();
    site.run("migrate").await;
    site.run("backup shop").await;
    sql(&site, "select earmark.put_item('since')").await;
    let file = sql(&site, "create table own as select 1; select pg_relation_filepath('own')").await;
    sql(&site, "checkpoint").await;
    std::fs::remove_file(site.path("data/postgres/data").join(file.lines().last().unwrap())).unwrap();

    site.refuses("restore shop --replace", "--without-saving").await;
    assert_eq!(sql(&site, "select count(*) from earmark.stock").await, "1");
    site.run("restore shop --replace --without-saving").await;
    assert_eq!(sql(&site, "select count(*) from earmark.stock").await, "0");
}
