//! What a token says of its buyer counts as if the backend had sent it.

use serde_json::json;

use super::*;

#[tokio::test]
async fn buyers_who_share_an_identity_share_the_limit_and_see_no_ids_of_each_other() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 5).await;
    let signer = Signer::of(&world.api).await;
    let signed = |buyer: &str, identities: Value| {
        world.api.with_key(&signer.sign(&with(claims(buyer, "drop"), "identities", identities)))
    };
    let ann = signed("ann", json!(["card-1", "home-1", "card-1"]));
    let id = text(&ann.post(RESERVE, cart("o")).await.expect(201)["id"]);
    assert_eq!(ann.post(RESERVE, cart("p")).await.refused(409, "limit_reached")["reservations"], json!([id]));

    let asked = json!({"buyer": "bo", "sale": "drop", "identities": ["card-2", "home-1"]});
    let bo = world.api.with_key(&text(&world.api.post("/v1/buyer-tokens", asked).await.expect(201)["token"]));
    for request in [cart("o"), with(cart("o"), "identities", json!([]))] {
        let problem = bo.post(RESERVE, request).await.refused(409, "limit_reached");
        assert!(problem["identity"] == "home-1" && !problem.to_string().contains(&id), "{problem}");
    }
    let relayed = json!({"id": "q", "buyer": "di", "sale": "drop", "lines": [{"sku": "A"}], "identities": ["card-1"]});
    assert_eq!(world.api.post(RESERVE, relayed).await.refused(409, "limit_reached")["reservations"], json!([id]));
    signed("cy", json!(["card-3"])).post(RESERVE, cart("o")).await.expect(201);

    ann.post(&format!("{RESERVE}/{id}/release"), json!({})).await.expect(200);
    bo.post(RESERVE, cart("o")).await.expect(201);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn a_token_does_not_outrank_a_block() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 5).await;
    let ann = browser(&world.api, "ann", "drop").await;
    world.api.put("/v1/blocked-buyers/ann", json!({})).await.expect(201);
    assert_eq!(ann.post(RESERVE, cart("o")).await.refused(403, "forbidden")["buyer_blocked"], true);
}
