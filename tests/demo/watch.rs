//! `earmark demo --watch`, and the shop that it plays for the buyer page.

use nix::sys::signal::Signal;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Run, assert_nothing_left, demo};
use crate::support::{Api, Database, Process, Reply, World, eventually};

/// The demo, and its server with the key that it printed.
async fn start(database: &Database, args: &[&str]) -> (Process, Api) {
    let process = Process::spawn(demo(database, args).arg("--watch"));
    let run = Run { code: None, printed: until_printed(&process, "Ctrl-C").await };
    let url = run.lines("console")[0].trim_end_matches('/');
    assert_eq!(run.lines("buyer page"), [format!("{url}/buy/")]);
    let api = Api::new(url, run.lines("its key")[0]);
    (process, api)
}

async fn until_printed(process: &Process, text: &str) -> String {
    eventually(text, async || Some(process.printed()).filter(|printed| printed.contains(text))).await
}

async fn interrupt(mut process: Process, database: &Database) {
    process.signal(Signal::SIGINT);
    assert_eq!(process.wait().await.code(), Some(0), "{}", process.printed());
    assert!(!until_printed(&process, "no findings").await.contains("has left"));
    assert_nothing_left(&database.session().await).await;
}

async fn as_visitor(api: &Api, cookie: &str, path: &str, body: Value) -> Reply {
    Reply::to(api.with_key("none").request(Method::POST, path).header("cookie", cookie).json(&body)).await
}

#[tokio::test]
async fn a_visitor_gets_a_token_and_pays_for_nothing_but_their_own() {
    let database = Database::new().await;
    let (process, api) = start(&database, &["--seconds", "3600", "--buyers", "1", "--listen", "localhost:0"]).await;
    let issued = as_visitor(&api, "", "/shop/token", json!({})).await;
    let cookie = issued.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned();
    let pass = issued.expect(200);
    let again = as_visitor(&api, &format!("other=1; {cookie}"), "/shop/token", json!({})).await.expect(200);
    assert_eq!(again["buyer"], pass["buyer"]);
    assert_ne!(as_visitor(&api, "", "/shop/token", json!({})).await.expect(200)["buyer"], pass["buyer"]);

    let visitor = api.with_key(pass["token"].as_str().unwrap());
    let order = json!({"id": "mine", "lines": [{"sku": "SHOE-42"}]});
    assert!(visitor.get("/v1/sales/drop").await.expect(200)["starts_at"].is_string());
    visitor.post("/v1/reservations", order.clone()).await.refused(403, "proof_required");
    api.put("/v1/sales/drop", json!({"starts_at": null, "proof_of_work": null})).await.expect(200);
    let id = visitor.post("/v1/reservations", order).await.expect(201)["id"].take();

    let payment = json!({"reservation": id});
    as_visitor(&api, "", "/shop/pay", payment.clone()).await.refused(401, "unauthorized");
    as_visitor(&api, "earmark_demo_visitor=another", "/shop/pay", payment.clone()).await.refused(404, "not_found");
    as_visitor(&api, &cookie, "/shop/pay", json!({})).await.refused(400, "invalid_request");
    for id in ["", "..", "../sales/drop", "nothing"] {
        as_visitor(&api, &cookie, "/shop/pay", json!({"reservation": id})).await.refused(404, "not_found");
    }
    let path = format!("/v1/reservations/{}", id.as_str().unwrap());
    assert_eq!(visitor.get(&path).await.expect(200)["state"], "held");
    for _ in 0..2 {
        as_visitor(&api, &cookie, "/shop/pay", payment.clone()).await.expect(200);
    }
    assert_eq!(visitor.get(&path).await.expect(200)["state"], "confirmed");
    interrupt(process, &database).await;
}

#[tokio::test]
async fn the_page_is_served_as_the_docs_say_and_by_no_other_server() {
    let world = World::without_workers().await;
    let (process, api) = start(&world.database, &[]).await;
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/buyer_page");
    let mut names: Vec<_> =
        std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    assert!(include_str!("../../docs/buyer-page.md").contains(&format!("/buy/{{{}}}", names.join(","))));
    for (path, name) in names.iter().map(|name| (&**name, &**name)).chain([("", "index.html")]) {
        let reply = api.with_key("none").get(&format!("/buy/{path}")).await;
        assert_eq!(
            (reply.status, &*reply.bytes),
            (200, &*std::fs::read(format!("{folder}/{name}")).unwrap()),
            "{name}"
        );
        assert!(!reply.headers["content-security-policy"].to_str().unwrap().contains("unsafe"));
    }
    world.api.get("/buy/").await.refused(404, "not_found");
    for path in ["/shop/token", "/shop/pay"] {
        world.api.post(path, json!({})).await.refused(404, "not_found");
    }

    let taken = api.url.trim_start_matches("http://");
    Run::of(&mut demo(&world.database, &["--watch", "--listen", taken])).await.expect(1, "cannot listen");
    interrupt(process, &world.database).await;
}

#[tokio::test]
async fn simulated_buyers_play_a_sale_in_every_mode() {
    let watch = async |mode| {
        let database = Database::new().await;
        let (process, api) =
            start(&database, &["--mode", mode, "--seconds", "4", "--units", "4", "--buyers", "16"]).await;
        until_printed(&process, "simulated buyers are done").await;
        let sale = api.get("/v1/sales/drop").await.expect(200);
        assert!(sale["mode"] == mode && sale["items"][0]["sold"] != 0 && sale["waiting"] == 0, "{sale}");
        assert_eq!(sale["draw"]["seed"].is_string(), mode == "draw");
        interrupt(process, &database).await;
    };
    tokio::join!(watch("instant"), watch("queue"), watch("draw"));
}

#[tokio::test]
async fn simulated_buyers_get_through_a_paced_queue() {
    let database = Database::new().await;
    let args = ["--mode", "queue", "--admit-per-second", "2", "--seconds", "4", "--units", "4", "--buyers", "8"];
    let (process, api) = start(&database, &args).await;
    assert!(until_printed(&process, "simulated buyers are done").await.contains("The queue admits 2 a second"));
    let sale = api.get("/v1/sales/drop").await.expect(200);
    assert!(sale["admit_per_second"] == 2 && sale["items"][0]["sold"] != 0 && sale["waiting"] == 0, "{sale}");
    interrupt(process, &database).await;
}
