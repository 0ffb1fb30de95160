//! A database that lacks a write which a process has answered.

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tokio::process::Command;

use super::{feed, of_type, open_sale, reserve, sale_state};
use crate::release::site::{Site, listening, succeeds};
use crate::support::internals::{calls, damage};
use crate::support::{ADMIN_KEY, Api, Reply, World, eventually};

async fn answered(request: impl AsyncFn() -> Reply) -> Reply {
    eventually("the database is back", async || Some(request().await).filter(|reply| reply.status != 503)).await
}

async fn health(api: &Api) -> Value {
    answered(async || api.get("/v1/health").await).await.expect(200)
}

/// To a process, files from a moment ago are what a lagging standby is once it has been promoted.
#[tokio::test]
async fn a_restart_stops_nothing_and_a_loss_stops_the_sales_once() {
    let site = Site::new();
    let server = site.postgres(&[]).await;
    let serve = async |url: String| {
        listening(site.command("serve").env("DATABASE_URL", url).env("EARMARK_ADMIN_KEY", ADMIN_KEY)).await
    };
    let (_first, api) = serve(server.target().url()).await;
    let (second, second_api) = serve(server.target().url()).await;
    open_sale(&api, "drop", json!({})).await;
    reserve(&second_api, "kept", "drop").await.expect(201);

    server.stop().await;
    let (data, earlier) = (site.path("data/postgres/data"), site.path("earlier"));
    succeeds(Command::new("cp").arg("-a").arg(&data).arg(&earlier)).await;
    let server = site.postgres(&[]).await;
    for (id, api) in [("lost-1", &api), ("lost-2", &second_api)] {
        answered(async || reserve(api, id, "drop").await).await.expect(201);
    }
    assert_eq!(health(&api).await["restored_at"], Value::Null);

    second.signal(Signal::SIGSTOP);
    server.stop().await;
    std::fs::remove_dir_all(&data).unwrap();
    std::fs::rename(&earlier, &data).unwrap();
    let _server = site.postgres(&[]).await;
    answered(async || reserve(&api, "again", "drop").await).await.refused(409, "sale_paused");
    assert_eq!(health(&api).await["restore_cause"], "lost_write");

    // The second process finds out only after the incident is over.
    api.post("/v1/restore/resume", json!({})).await.expect(200);
    second.signal(Signal::SIGCONT);
    answered(async || reserve(&second_api, "again", "drop").await).await.expect(201);
    assert_eq!(of_type(&feed(&api).await, "shop.restored").len(), 1);
}

/// Behind a pooler the connections stay, so here the database forgets under them.
#[tokio::test]
async fn every_kind_of_write_is_missed() {
    let world = World::with(&["--no-workers", "--pool-size", "1"]).await;
    let api = &world.api;
    open_sale(api, "drop", json!({})).await;
    reserve(api, "left", "drop").await.expect(201);
    let lines = json!([{"sku": "drop-item"}]);
    let writes = [
        ("reservations", json!({"id": "paid", "buyer": "u", "lines": lines})),
        ("reservations/paid/confirm", json!({})),
        ("reservations/paid/refunds", json!({})),
        ("reservations/left/release", json!({})),
        ("items/drop-item/adjustments", json!({"delta": 1})),
    ];
    for (path, body) in writes {
        world.sql.run(damage::SAVE_RECEIPTS).await;
        assert!(api.post_once(&format!("/v1/{path}"), body).await.status < 300, "{path}");
        world.sql.run(damage::RESTORE_RECEIPTS).await;
        reserve(api, "again", "drop").await.refused(409, "sale_paused");
        api.post("/v1/restore/resume", json!({})).await.expect(200);
    }

    // It needs no request to find out.
    world.sql.run(damage::NO_RECEIPTS).await;
    let state = async || world.sql.call("get_sale('drop')").await["state"].take();
    eventually("the sale is paused", async || (state().await == "paused").then_some(())).await;
    assert_eq!(sale_state(api, "drop").await, "paused");
    assert_eq!(of_type(&feed(api).await, "shop.restored").len(), 6);
}

#[tokio::test]
async fn a_deleted_shop_has_lost_nothing() {
    let world = World::with(&["--no-workers", "--pool-size", "1"]).await;
    open_sale(&world.api, "drop", json!({})).await;
    for _ in 0..2 {
        world.sql.call("create_shop('rehearsal')").await;
        let key = world.sql.call("create_key('admin', shop => 'rehearsal')").await["data"]["key"].take();
        world.api.with_key(key.as_str().unwrap()).put("/v1/items/A", json!({})).await.expect(201);
        world.sql.run(&calls::drop_shop("rehearsal")).await;
    }
    reserve(&world.api, "sold", "drop").await.expect(201);
}
