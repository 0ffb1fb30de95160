//! Proof of work: bound to the buyer, good once, and never in the way of a replay.

use base64::engine::general_purpose::STANDARD;
use futures_util::future::join_all;
use serde_json::json;

use super::*;
use crate::support::internals::{clock, stored};
use crate::support::{Process, Reply, eventually};

const CHALLENGE: &str = "/v1/sales/drop/challenge";

async fn world() -> World {
    let world = World::without_workers().await;
    world.sale("drop", "A", 20).await;
    ask_for(&world.api, "drop", json!(4)).await;
    world
}

async fn ask_for(admin: &Api, sale: &str, work: Value) {
    let body = json!({"proof_of_work": work, "limit_per_buyer": null});
    assert_eq!(admin.put(&format!("/v1/sales/{sale}"), body).await.expect(200)["proof_of_work"], work);
}

async fn solved(api: &Api, path: &str) -> Value {
    let challenge: altcha::Challenge = serde_json::from_value(api.get(path).await.expect(200)).unwrap();
    let solution = altcha::solve_challenge(altcha::SolveChallengeOptions::new(&challenge)).unwrap().unwrap();
    json!({"challenge": challenge, "solution": solution})
}

fn proven(id: &str, payload: &Value) -> Value {
    with(cart(id), "proof", STANDARD.encode(payload.to_string()).into())
}

#[tokio::test]
async fn a_token_needs_a_true_solution_to_its_own_challenge() {
    let world = world().await;
    world.sale("later", "A", 1).await;
    ask_for(&world.api, "later", json!(4)).await;
    let other = other_shop(&world).await;
    ask_for(&other, "drop", json!(4)).await;
    let ann = browser(&world.api, "ann", "drop").await;
    ann.post(RESERVE, cart("o")).await.refused(403, "proof_required");

    let good = solved(&ann, CHALLENGE).await;
    let altered = |pointer: &str, value: Value| {
        let mut payload = good.clone();
        *payload.pointer_mut(pointer).unwrap() = value;
        payload
    };
    for payload in [
        solved(&browser(&world.api, "bo", "drop").await, CHALLENGE).await,
        solved(&browser(&world.api, "ann", "later").await, "/v1/sales/later/challenge").await,
        solved(&browser(&other, "ann", "drop").await, CHALLENGE).await,
        altered("/solution/derivedKey", json!("00".repeat(32))),
        altered("/solution/derivedKey", good["challenge"]["parameters"]["keyPrefix"].clone()),
        altered("/challenge/parameters/nonce", json!("00".repeat(16))),
        altered("/challenge/parameters/expiresAt", json!(in_seconds(9000))),
        altered("/challenge/parameters/cost", json!(4_000_000_000_u32)),
        altered("/challenge/parameters/keySignature", Value::Null),
        altered("/challenge/signature", Value::Null),
        altered("/challenge/signature", json!("é")),
        json!([]),
    ] {
        ann.post(RESERVE, proven("o", &payload)).await.refused(403, "proof_invalid");
    }
    ann.post(RESERVE, with(cart("o"), "proof", json!("not base64"))).await.refused(403, "proof_invalid");
    assert_eq!(stored::count(&world.sql, stored::SPENT_PROOFS).await, 0);
    ann.post(RESERVE, proven("o", &good)).await.expect(201);
}

#[tokio::test]
async fn a_proof_buys_one_reservation_across_two_processes() {
    let world = world().await;
    let (_process, second) = Process::serve(&world.database, &["--no-workers"]).await;
    let token = token(&world.api, "ann", "drop").await;
    let servers = [world.api.with_key(&token), second.with_key(&token)];

    let proof = solved(&servers[0], CHALLENGE).await;
    servers[1].post(RESERVE, proven("first", &proof)).await.expect(201);
    servers[0].post(RESERVE, proven("second", &proof)).await.refused(403, "proof_used");
    assert!(servers[0].post(RESERVE, proven("first", &proof)).await.replayed());

    let proof = solved(&servers[1], CHALLENGE).await;
    let replies = join_all((0..12).map(|n| servers[n % 2].post(RESERVE, proven(&n.to_string(), &proof)))).await;
    let count = |code: &str| replies.iter().map(Reply::code).filter(|found| *found == code).count();
    assert_eq!((count(""), count("proof_used")), (1, 11));
    assert_eq!(world.figures("A").await, [20, 0, 18, 2, 0, 0]);
}

#[tokio::test]
async fn a_refused_request_keeps_its_proof_for_the_same_id() {
    let world = world().await;
    let ann = browser(&world.api, "ann", "drop").await;
    world.api.post("/v1/sales/drop/pause", json!({})).await.expect(200);
    let proof = solved(&ann, CHALLENGE).await;
    ann.post(RESERVE, proven("o", &proof)).await.refused(409, "sale_paused");
    world.api.post("/v1/sales/drop/resume", json!({})).await.expect(200);
    ann.post(RESERVE, proven("another", &proof)).await.refused(403, "proof_used");
    ann.post(RESERVE, proven("o", &proof)).await.expect(201);
}

#[tokio::test]
async fn a_replay_outlives_its_challenge_and_the_record_of_it() {
    let world = world().await;
    let (_process, hasty) = Process::serve(&world.database, &["--no-workers", "--challenge-seconds", "2"]).await;
    let ann = browser(&hasty, "ann", "drop").await;
    let (request, proof) = eventually("a proof arrives in time", async || {
        let proof = solved(&ann, CHALLENGE).await;
        let request = proven("o", &proof);
        (ann.post(RESERVE, request.clone()).await.status == 201).then_some((request, proof))
    })
    .await;
    eventually("the challenge expires", async || {
        let reply = ann.post(RESERVE, proven("another", &proof)).await;
        assert_eq!(reply.status, 403);
        (reply.code() == "proof_expired").then_some(())
    })
    .await;
    assert!(ann.post(RESERVE, request.clone()).await.replayed());

    clock::age(&world.sql, clock::SPENT_PROOFS, "2 minutes").await;
    let later = browser(&world.api, "ann", "drop").await;
    let live = solved(&later, CHALLENGE).await;
    later.post(RESERVE, proven("live", &live)).await.expect(201);
    world.sql.run("call earmark.maintain()").await;
    assert_eq!(stored::count(&world.sql, stored::SPENT_PROOFS).await, 1);
    later.post(RESERVE, proven("another", &live)).await.refused(403, "proof_used");
    assert!(ann.post(RESERVE, request).await.replayed());
    assert!(ann.post(RESERVE, cart("o")).await.replayed());
    ann.post(RESERVE, with(cart("o"), "lines", json!([{"sku": "A", "quantity": 2}])))
        .await
        .refused(422, "idempotency_conflict");
}

#[tokio::test]
async fn a_key_needs_no_proof_but_one_that_it_sends_is_checked() {
    let world = world().await;
    world.reserve("trusted", "ann", Some("drop"), "A", 1).await.expect(201);
    world.api.get(CHALLENGE).await.refused(400, "invalid_request");
    world.api.get("/v1/sales/nope/challenge?buyer=ann").await.refused(404, "not_found");

    let proof = solved(&world.api, &format!("{CHALLENGE}?buyer=ann")).await;
    let request = |id: &str, buyer: &str| with(with(proven(id, &proof), "buyer", json!(buyer)), "sale", json!("drop"));
    world.api.post(RESERVE, request("o", "bo")).await.refused(403, "proof_invalid");
    world.api.post(RESERVE, with(request("o", "ann"), "sale", Value::Null)).await.refused(400, "invalid_request");
    world.api.post(RESERVE, request("o", "ann")).await.expect(201);
    world.api.post(RESERVE, request("p", "ann")).await.refused(403, "proof_used");
}

#[tokio::test]
async fn the_setting_can_be_raised_kept_and_lifted() {
    let world = world().await;
    let ann = browser(&world.api, "ann", "drop").await;
    let cheap = solved(&ann, CHALLENGE).await;
    ask_for(&world.api, "drop", json!(5)).await;
    ann.post(RESERVE, proven("o", &cheap)).await.refused(403, "proof_expired");

    assert_eq!(world.api.put("/v1/sales/drop", json!({"hold_seconds": 60})).await.expect(200)["proof_of_work"], 5);
    assert_eq!(world.sql.value("select proof_of_work from earmark.sales").await, 5);
    for work in [0, 1_000_001] {
        world.api.put("/v1/sales/drop", json!({"proof_of_work": work})).await.refused(400, "invalid_request");
        assert_eq!(
            world.sql.call(&format!("put_sale('drop', proof_of_work => {work})")).await["outcome"],
            "invalid_request"
        );
    }

    assert_eq!(world.sql.call("put_sale('drop', proof_of_work => null)").await["outcome"], "ok");
    eventually("no proof is needed", async || (ann.post(RESERVE, cart("o")).await.status == 201).then_some(())).await;
    ann.get(CHALLENGE).await.refused(409, "proof_not_required");
    browser(&world.api, "ann", "nope").await.post(RESERVE, cart("o")).await.refused(422, "unknown_sale");
}
