//! Which tokens are believed, and where.

use chrono::DateTime;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use super::*;

#[tokio::test]
async fn only_a_sound_and_current_token_is_believed() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 5).await;
    let (signer, stranger) = (Signer::of(&world.api).await, Signer::of(&other_shop(&world).await).await);
    let ann = claims("ann", "drop");
    let good = signer.sign(&ann);
    let [head, payload, signature] = good.split('.').collect::<Vec<_>>().try_into().unwrap();
    let header = |alg: &str| json!({"alg": alg, "kid": signer.kid});
    let changed = |field: &str, value: Value| signer.sign(&with(ann.clone(), field, value));
    let hs512 = {
        let message = format!("{}.{payload}", segment(&header("HS512")));
        let mac = Hmac::<sha2::Sha512>::new_from_slice(signer.secret.as_bytes()).unwrap().chain_update(&message);
        format!("{message}.{}", URL_SAFE_NO_PAD.encode(mac.finalize().into_bytes()))
    };

    for (token, cause) in [
        (changed("exp", json!(in_seconds(-5))), "expired"),
        (changed("exp", json!(in_seconds(90_000))), "at most 86400"),
        (changed("exp", json!(in_seconds(60) * 1000)), "Unix seconds"),
        (changed("exp", json!("soon")), "bad claim"),
        (changed("nbf", json!(in_seconds(1800))), "not valid yet"),
        (changed("sub", json!("")), "1 to 255 characters"),
        (changed("identities", json!((0..50).collect::<Vec<_>>())), "at most 10 entries"),
        (signer.sign(&json!({"sub": "ann", "sale": "drop"})), "`exp`"),
        (signer.sign(&json!({"sub": "ann", "exp": in_seconds(600)})), "`sale`"),
        (signer.sign(&json!({"sale": "drop", "exp": in_seconds(600)})), "`sub`"),
        (format!("{head}.{}.{signature}", segment(&claims("bo", "drop"))), "wrong signature"),
        (format!("{head}.{payload}."), "wrong signature"),
        (format!("{head}.{payload}.{}", &signature[..20]), "wrong signature"),
        (format!("{head}.{payload}.!"), "malformed"),
        (format!("{}.{payload}.", segment(&header("none"))), "HS256"),
        (signer.sign_with(&header("RS256"), &ann), "HS256"),
        (hs512, "HS256"),
        (signer.sign_with(&json!({"alg": "HS256"}), &ann), "kid"),
        (signer.sign_with(&json!({"alg": "HS256", "kid": "kid_\0"}), &ann), "kid"),
        (stranger.sign_with(&header("HS256"), &ann), "wrong signature"),
        (format!("{head}.{payload}"), "API key"),
    ] {
        let problem = world.api.with_key(&token).post(RESERVE, cart("o")).await.refused(401, "unauthorized");
        assert!(text(&problem["detail"]).contains(cause), "{cause}: {problem}");
        assert_eq!(problem["expired"] == true, cause == "expired");
    }
    assert_eq!(world.figures("A").await, [5, 0, 5, 0, 0, 0]);

    // As libraries write them: a fraction of a second, a number for a name, and claims of their own.
    let usual =
        json!({"sub": 7, "sale": "drop", "exp": in_seconds(86_400) as f64 + 0.5, "nbf": in_seconds(5), "aud": "x"});
    assert_eq!(world.api.with_key(&signer.sign(&usual)).post(RESERVE, cart("o")).await.expect(201)["buyer"], "7");
    world.api.with_key(&good).post(RESERVE, cart("o")).await.expect(201);
    world.api.with_key(&good).get("/v1/nothing").await.refused(404, "not_found");
}

#[tokio::test]
async fn a_checkout_key_gets_tokens_with_no_set_up() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 5).await;
    let (checkout, asked) = (key(&world, "checkout", "default").await, json!({"buyer": "买家", "sale": "drop"}));
    let time = |value: &Value| DateTime::parse_from_rfc3339(&text(value)).unwrap();

    let before = time(&checkout.get("/v1/time").await.expect(200)["now"]);
    let issued = checkout.post("/v1/buyer-tokens", with(asked.clone(), "ttl_seconds", json!(7200))).await;
    assert_eq!(issued.headers["cache-control"], "no-store");
    let issued = issued.expect(201);
    let buyer = world.api.with_key(&text(&issued["token"]));
    let held = buyer.post(RESERVE, cart("o")).await.expect(201);
    assert_eq!((&held["buyer"], &held["sale"]), (&json!("买家"), &json!("drop")));
    assert!(before <= time(&held["created_at"]));
    let life = time(&issued["expires_at"]) - before;
    assert!((7199..7500).contains(&life.num_seconds()), "{life}");
    assert!(time(&buyer.get("/v1/time").await.expect(200)["now"]) > before);

    for (field, value) in [
        ("ttl_seconds", json!(0)),
        ("ttl_seconds", json!(86_401)),
        ("sale", Value::Null),
        ("identities", json!((0..50).collect::<Vec<_>>())),
    ] {
        let problem = checkout.post("/v1/buyer-tokens", with(asked.clone(), field, value)).await;
        assert!(text(&problem.refused(400, "invalid_request")["detail"]).contains(field));
    }
}
