//! Copies that Earmark did not make, as in a drill.

use earmark::internals::Target;
use nix::sys::signal::Signal;
use serde_json::json;
use tokio::process::Command;

use super::{feed, of_type, open_sale, reserve, sale_state};
use crate::release::receiver::Receiver;
use crate::release::site::{Site, listening, succeeds};
use crate::support::{ADMIN_KEY, Api, Process, Session, World, eventually};

async fn serve(site: &Site, database: &Target) -> (Process, Api) {
    let mut command = site.command("serve --webhook-allow-private");
    listening(command.env("DATABASE_URL", database.url()).env("EARMARK_ADMIN_KEY", ADMIN_KEY)).await
}

#[tokio::test]
async fn a_loaded_dump_and_a_cloned_database_sell_and_deliver_nothing() {
    let site = Site::new();
    let server = site.postgres(&[]).await;
    let (receiver, url) = Receiver::start().await;
    let (mut process, api) = serve(&site, &server.target()).await;
    open_sale(&api, "drop", json!({})).await;
    reserve(&api, "paid", "drop").await.expect(201);
    let webhook = api.post_once("/v1/webhooks", json!({"url": url})).await.expect(201);
    receiver.secret.set(webhook["secret"].as_str().unwrap().to_owned()).unwrap();
    process.signal(Signal::SIGTERM);
    process.wait().await;

    let admin = Session::open(&server.target().with_database("postgres")).await;
    admin.run("create database cloned template earmark").await;
    for name in ["loaded", "unserved"] {
        admin.run(&format!("create database {name}")).await;
        let (dump, copy) = (site.path("dump.sql"), server.target().with_database(name));
        succeeds(Command::new(server.bin_dir().join("pg_dump")).args([&server.target().url(), "-f"]).arg(&dump)).await;
        succeeds(Command::from(copy.psql().unwrap()).args(["-Xq1", "-v", "ON_ERROR_STOP=1", "-f"]).arg(&dump)).await;
    }
    for name in ["cloned", "loaded"] {
        let copy = server.target().with_database(name);
        let (_process, api) = serve(&site, &copy).await;
        reserve(&api, "again", "drop").await.refused(409, "sale_paused");
        api.post("/v1/reservations/paid/release", json!({})).await.expect(200);
        let state = Session::open(&copy).await.value("select disabled_reason from earmark.endpoints").await;
        assert_eq!(state, "restored");
    }
    let unserved = Session::open(&server.target().with_database("unserved")).await;
    unserved.run("call earmark.maintain()").await;
    assert_eq!(unserved.call("get_sale('drop')").await["state"], "paused");

    let (_process, api) = serve(&site, &server.target()).await;
    reserve(&api, "live", "drop").await.expect(201);
    let subjects = || receiver.subjects.lock().unwrap().clone();
    eventually("the original delivers", async || (!subjects().is_empty()).then_some(())).await;
    assert_eq!(subjects(), ["live"]);
}

#[tokio::test]
async fn a_snapshot_is_declared_and_a_resume_delivers_what_waited() {
    let (receiver, url) = Receiver::start().await;
    let world = World::with(&["--webhook-allow-private"]).await;
    open_sale(&world.api, "drop", json!({})).await;
    let body = json!({"url": url, "types": ["shop.restored"]});
    let webhook = world.api.post("/v1/webhooks", body.clone()).await.expect(201);
    receiver.secret.set(webhook["secret"].as_str().unwrap().to_owned()).unwrap();

    assert_eq!(world.sql.call("declare_restore()").await["outcome"], "ok");
    assert_eq!(sale_state(&world.api, "drop").await, "paused");
    // A deployment that sets its webhook up at every start gets no second one.
    assert_eq!(world.api.post("/v1/webhooks", body).await.body["id"], webhook["id"]);
    let resumed = world.api.post("/v1/restore/resume", json!({})).await.expect(200);
    assert_eq!(resumed, json!({"sales": ["drop"], "endpoints": [webhook["id"]]}));
    eventually("it delivers", async || (*receiver.subjects.lock().unwrap() == ["default"]).then_some(())).await;
    reserve(&world.api, "again", "drop").await.expect(201);
    let events = feed(&world.api).await;
    assert_eq!([of_type(&events, "sale.paused").len(), of_type(&events, "sale.resumed").len()], [1, 1]);
    world.assert_audit_clean().await;
}
