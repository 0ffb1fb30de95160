//! Signing secrets: shared by all processes, rotated, and cheap to look up.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;

use super::*;
use crate::support::internals::{stored, stubs};
use crate::support::{Process, Reply, eventually};

const SECRETS: &str = "/v1/signing-secrets";

async fn revoke(admin: &Api, id: &str) -> Reply {
    Reply::to(admin.request(Method::DELETE, &format!("{SECRETS}/{id}"))).await
}

#[tokio::test]
async fn a_secret_works_everywhere_at_once_and_nowhere_once_revoked() {
    let world = World::without_workers().await;
    let (_process, second) = Process::serve(&world.database, &["--no-workers"]).await;
    let status =
        async |signer: &Signer| second.with_key(&signer.sign(&claims("ann", "drop"))).get("/v1/time").await.status;

    let old = Signer::of(&world.api).await;
    assert_eq!(status(&old).await, 200);
    let new = Signer::from(&world.sql.call("create_signing_secret(name => 'spring')").await["data"]);
    assert_eq!([status(&new).await, status(&old).await], [200, 200]);

    revoke(&key(&world, "admin", "other").await, &old.kid).await.refused(404, "not_found");
    assert!(revoke(&world.api, &old.kid).await.expect(200)["revoked_at"].is_string());
    assert_eq!([status(&old).await, status(&new).await], [401, 200]);
    assert!(revoke(&world.api, &old.kid).await.replayed());

    let list = world.api.get(SECRETS).await.expect(200);
    let view = json!(world.sql.rows("table earmark.signing_secrets").await);
    assert_eq!((list["data"].as_array().unwrap().len(), view.as_array().unwrap().len()), (2, 2));
    assert!(!format!("{list}{view}").contains(&new.secret));
    assert!(!stored::as_text(&world.sql, stored::SIGNING_SECRETS).await.contains(&old.secret));

    assert_eq!(world.sql.call(&format!("revoke_signing_secret('{}')", new.kid)).await["outcome"], "ok");
    eventually("the secret is refused", async || (status(&new).await == 401).then_some(())).await;
}

#[tokio::test]
async fn processes_agree_on_one_built_in_secret_and_replace_a_revoked_one() {
    let world = World::without_workers().await;
    let (_process, second) = Process::serve(&world.database, &["--no-workers"]).await;
    let tokens = join_all([&world.api, &second, &world.api, &second].map(|api| token(api, "ann", "drop"))).await;
    for token in &tokens {
        second.with_key(token).get("/v1/time").await.expect(200);
    }
    let id = text(&world.sql.value("select id from earmark.signing_secrets where built_in").await);
    assert_eq!(revoke(&world.api, &id).await.expect(200).get("secret"), None);
    second.with_key(&tokens[0]).get("/v1/time").await.refused(401, "unauthorized");
    second.with_key(&token(&world.api, "ann", "drop").await).get("/v1/time").await.expect(200);
}

#[tokio::test]
async fn a_secret_is_made_safely_twice_and_the_built_in_one_needs_no_room() {
    let world = World::without_workers().await;
    let first = world.api.post_keyed(SECRETS, "k", json!({"name": "web"})).await.expect(201);
    let again = world.api.post_keyed(SECRETS, "k", json!({"name": "web"})).await;
    assert!(again.replayed() && again.body == first);
    world.api.post_keyed(SECRETS, "k", json!({"name": "app"})).await.refused(422, "idempotency_conflict");
    world.sql.run("select earmark.create_signing_secret() from generate_series(2, 20)").await;
    world.api.post(SECRETS, json!({})).await.refused(400, "invalid_request");
    token(&world.api, "ann", "drop").await;
}

#[tokio::test]
async fn an_address_past_its_bad_credentials_causes_no_look_up() {
    let world = World::with(&["--no-workers", "--invalid-rate-limit", "1/3600"]).await;
    world.api.get("/v1/items").await.expect(200);
    world.api.with_key("no-such-key").get("/v1/items").await.refused(401, "unauthorized");

    // With the table out of reach, a look-up would be an error.
    let stranger = world.api.with_key("another-key");
    stubs::without_api_keys(&world.sql, stranger.get("/v1/items")).await.refused(429, "rate_limited");
    tokio::time::sleep(std::time::Duration::from_millis(550)).await;
    world.api.get("/v1/items").await.expect(200);
}

#[tokio::test]
async fn unknown_kids_share_their_look_ups() {
    let database = crate::support::Database::empty().await;
    let (_process, api) = Process::serve(&database, &["--no-workers", "--invalid-rate-limit", "off"]).await;
    let sql = database.session().await;
    Signer::of(&api).await;
    stubs::log_secret_lookups(&sql).await;
    let strangers = (0..200).map(|n| Signer { kid: format!("kid_{n}"), secret: "guess".into() });
    let strangers: Vec<Api> = strangers.map(|signer| api.with_key(&signer.sign(&claims("ann", "drop")))).collect();
    let started = std::time::Instant::now();
    for reply in join_all(strangers.iter().map(|stranger| stranger.get("/v1/time"))).await {
        reply.refused(401, "unauthorized");
    }
    // However slow the machine is, look-ups are 50 ms apart.
    let most = started.elapsed().as_millis() as u64 / 50 + 1;
    let looks = sql.value("select count(distinct at) from public.looks").await.as_u64().unwrap();
    assert!((1..=most).contains(&looks), "{looks} look-ups, where {most} fit");
}
