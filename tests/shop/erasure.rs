//! Erasing a buyer.

use reqwest::Method;
use serde_json::{Value, json};
use tokio::process::Command;

use super::{buy, fields, refused_for, step};
use crate::day::delete;
use crate::delivery::receiver::{Answer, Receiver};
use crate::flash_sale::steps::{Gate, RESERVE, open_sale, steer, unit};
use crate::release::site::{Site, listening, succeeds};
use crate::support::internals::clock;
use crate::support::{ADMIN_KEY, Reply, Session, World, eventually};

/// The buyer's name, an identity, and a word of the metadata.
const PERSONAL: [&str; 3] = ["ann@shop.example", "card-4f1c", "Larchmont"];
const BUYER: &str = "/v1/buyers/ann@shop.example";

fn reserve(id: &str, terms: &str) -> String {
    let [name, identity, word] = PERSONAL;
    format!(
        r#"reserve('{id}', '{name}', 'A', identities => '{{{identity}}}', metadata => '{{"street": "{word}"}}'{terms})"#
    )
}

async fn call(sql: &Session, calls: &[&str]) {
    for call in calls {
        let row = sql.call(call).await;
        assert_eq!(row["outcome"], "ok", "{call}: {row}");
    }
}

/// Orders in every state that is over, one of which retention has removed, and a payment that bought nothing.
async fn shop(sql: &Session) {
    let items = r#"'[{"sku": "A", "quantity": 5, "group": "g"}]', limit_per_buyer => 9, limit_per_group => 9"#;
    call(sql, &["import_counts('{A}', '{20}')", "put_limit('daily', 9)"]).await;
    call(sql, &[&format!("put_sale('drop', {items}, limits => '{{daily}}', holds_per_buyer => 9)")]).await;
    call(
        sql,
        &[&format!("put_sale('queue', {items}, mode => 'queue')"), "pause_sale('queue')", "resume_sale('queue')"],
    )
    .await;
    sql.call("confirm('lapsed', 'too-early')").await;
    call(sql, &["settle_payment('too-early', note => 'refunded to Larchmont')"]).await;
    for id in ["shipped", "released", "lapsed"] {
        call(sql, &[&reserve(id, ", sale => 'drop'")]).await;
    }
    call(sql, &[&reserve("old", "")]).await;
    // In one transaction, so that no worker serves the waiter first.
    sql.run("begin isolation level read committed").await;
    call(sql, &[&reserve("rejected", ", sale => 'queue'"), "end_sale('queue')"]).await;
    sql.run("commit").await;
    call(sql, &[r#"reserve('other', 'bo', 'A', sale => 'drop', metadata => '"kept"')"#, "confirm('other')"]).await;
    call(sql, &["confirm('shipped', 'pay-1')", "fulfill('k', 'shipped')", "release('released')", "release('old')"])
        .await;
    sql.call("confirm('released', 'pay-2')").await;
    call(
        sql,
        &["settle_payment('pay-2', note => 'refunded to Larchmont')", &format!("block_buyer('{}')", PERSONAL[0])],
    )
    .await;
    clock::age_holds(sql, "1 hour").await;
    call(sql, &["set_retention(event_days => null)"]).await;
    sql.run("call earmark.maintain()").await;
    clock::age(sql, clock::EVENTS, "100 years").await;
    clock::backdate_last_change(sql, "old").await;
    call(sql, &["end_sale('drop')", "set_retention(event_days => null, reservation_days => 30)"]).await;
    eventually("retention has removed an order", async || {
        sql.run("call earmark.maintain()").await;
        (sql.call("get_reservation('old')").await["outcome"] == "not_found").then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_dump_afterwards_has_nothing_of_the_person() {
    let site = Site::new();
    let postgres = site.postgres(&[("wal_level", "logical")]).await;
    let mut serve = site.command("serve --webhook-allow-private");
    let (_process, api) = listening(serve.env("EARMARK_ADMIN_KEY", ADMIN_KEY)).await;
    let sql = Session::open(&postgres.target()).await;
    call(&sql, &["start_capture()"]).await;
    // One order's events are given up, and another's wait to be tried again.
    let receiver = Receiver::new(|request| Answer::Status(if request.is_about("released") { 400 } else { 200 })).await;
    let webhook = api.post("/v1/webhooks", json!({"url": receiver.url})).await.expect(201);
    shop(&sql).await;
    eventually("a delivery is given up", async || {
        clock::exhaust_retries(&sql).await;
        (sql.value("select count(*) > 0 from earmark.dead_deliveries").await == true).then_some(())
    })
    .await;

    let found = async || {
        let dump = succeeds(Command::new(postgres.bin_dir().join("pg_dump")).arg(postgres.target().url())).await;
        let is_personal =
            |line: &&str| PERSONAL.iter().any(|text| line.contains(text) || line.contains(&hex::encode(text)));
        dump.lines().filter(is_personal).map(str::to_owned).collect::<Vec<_>>()
    };
    let feed = async || api.get("/v1/events?limit=1000&wait=1").await.expect(200)["data"].take();
    let stored = api.get(BUYER).await.expect(200);
    assert_eq!(fields(&stored["reservations"], "state"), ["expired", "rejected", "released", "confirmed"]);
    assert_eq!([&stored["identities"][0], &stored["removed_reservations"][0]["metadata"]["street"]], PERSONAL[1..]);
    assert_eq!([&stored["blocked"]["buyer"], &stored["unmatched_payments"][0]["payment"]], [PERSONAL[0], "pay-2"]);
    let (before, stock) = (feed().await, api.get("/v1/items/A").await.expect(200));
    assert!(found().await.len() > 10);

    let erased = Reply::to(api.request(Method::DELETE, BUYER)).await.expect(200);
    assert_eq!(erased["reservations"], json!(["lapsed", "old", "rejected", "released", "shipped"]));
    assert_eq!(found().await, [""; 0]);
    let after = eventually("the erasure is in the feed", async || {
        let events = feed().await;
        fields(&events, "type").contains(&json!("earmark.buyer.erased")).then_some(events)
    })
    .await;
    assert!(PERSONAL.iter().all(|text| !after.to_string().contains(text)) && after.to_string().contains("kept"));
    for field in ["id", "type", "sequence"] {
        assert!(fields(&after, field).starts_with(&fields(&before, field)), "{field}");
    }
    assert_eq!(api.get("/v1/reservations/shipped").await.expect(200)["buyer"], erased["alias"]);
    assert_eq!(api.get("/v1/items/A").await.expect(200), stock);
    assert_eq!(api.get("/v1/audit").await.expect(200), json!({"ok": true, "findings": []}));
    api.get(BUYER).await.refused(404, "not_found");
    assert!(Reply::to(api.request(Method::DELETE, BUYER)).await.replayed());

    // What is sent again has the alias too.
    let resent = Receiver::always(Answer::Status(200)).await;
    let path = format!("/v1/webhooks/{}", webhook["id"].as_str().unwrap());
    Reply::to(api.request(Method::PATCH, &path).json(&json!({"url": resent.url}))).await.expect(200);
    api.post(&format!("{path}/resend"), json!({})).await.expect(202);
    let is_it = |event: &Value| event["subject"] == "released" && event["type"] == "earmark.reservation.held";
    let event = eventually("it is sent again", async || resent.accepted().into_iter().find(is_it)).await;
    assert_eq!([&event["data"]["buyer"], &event["data"]["metadata"]], [&erased["alias"], &Value::Null]);
    assert_eq!(found().await, [""; 0]);
}

#[tokio::test]
async fn it_is_refused_while_anything_is_open_and_says_what() {
    let world = World::without_workers().await;
    let refuses = async |cause| refused_for(delete(&world, "/v1/buyers/u").await, "wrong_state", cause);
    world.sale("drop", "A", 2).await;
    open_sale(&world, "queue", &["Q"], 1, json!({"mode": "queue"})).await;
    world.reserve("waiter", "u", Some("queue"), "Q", 1).await.expect(202);
    refuses("a place in a queue").await;
    world.release("waiter").await.expect(200);
    world.reserve("o", "u", Some("drop"), "A", 1).await.expect(201);
    refuses("open hold").await;
    world.confirm("o", Some("p")).await.expect(200);
    refuses("unshipped units").await;
    step(&world, "o", "fulfillments", json!({})).await.expect(200);
    refuses("has not ended").await;
    steer(&world, "drop", "end").await.expect(200);
    world.confirm("o", Some("twice")).await.refused(409, "duplicate_payment");
    refuses("unsettled payment").await;
    world.api.post("/v1/unmatched-payments/twice/settle", json!({})).await.expect(200);
    delete(&world, "/v1/buyers/u").await.expect(200);

    // The order goes on under its alias.
    step(&world, "o", "returns", json!({"restore_limit": true})).await.expect(200);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn checkout_goes_on_beside_it() {
    let world = World::new().await;
    world.sale("drop", "A", 9).await;
    world.stock("A", 9).await;
    buy(&world, "o", "u", None, &[("A", 1)]).await;
    step(&world, "o", "fulfillments", json!({})).await.expect(200);
    world.reserve("gone", "u", Some("drop"), "A", 1).await.expect(201);
    world.release("gone").await.expect(200);
    let erasure = Gate::after(&world, "select earmark.erase_buyer('u')").await;
    buy(&world, "in-sale", "v", Some("drop"), &[("A", 1)]).await;
    world.api.post(RESERVE, unit("ordinary", None, "A")).await.expect(201);
    world.release("ordinary").await.expect(200);
    erasure.0.run("commit").await;
    assert_eq!(world.events("buyer.erased").await[0]["data"]["reservations"], json!(["gone", "o"]));
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_hold_that_commits_meanwhile_refuses_it() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 9).await;
    for id in ["first", "second"] {
        world.reserve(id, "u", Some("drop"), "A", 1).await.expect(201);
        world.release(id).await.expect(200);
    }
    let hold = Gate::after(&world, "select earmark.reserve('third', 'u', 'A', sale => 'drop')").await;
    assert_eq!(hold.race(1, "commit", world.sql.call("erase_buyer('u')")).await["outcome"], "wrong_state");
    world.reserve("fourth", "u", Some("drop"), "A", 1).await.refused(409, "limit_reached");
    world.assert_audit_clean().await;
}
