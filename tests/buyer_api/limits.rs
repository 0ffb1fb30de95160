//! Rate limits. Their windows here are an hour long, so that none ends during a test.

use reqwest::Method;

use super::*;
use crate::support::Reply;

async fn from(api: &Api, forwarded_for: &str) -> Reply {
    Reply::to(api.request(Method::GET, "/v1/time").header("x-forwarded-for", forwarded_for)).await
}

/// The policy, and the `RateLimit` header without its time.
fn rate_limit(reply: &Reply) -> [&str; 2] {
    let (left, seconds) = reply.headers["ratelimit"].to_str().unwrap().split_once(";t=").unwrap();
    assert!((1..=3600).contains(&seconds.parse::<u32>().unwrap()));
    assert_eq!(
        reply.headers.get("retry-after").map(|value| value.to_str().unwrap()),
        (reply.status == 429).then_some(seconds)
    );
    [reply.headers["ratelimit-policy"].to_str().unwrap(), left]
}

#[tokio::test]
async fn by_default_tokens_are_limited_and_keys_are_not() {
    let world = World::without_workers().await;
    let ann = browser(&world.api, "ann", "drop").await;
    assert_eq!(rate_limit(&ann.get("/v1/time").await), [r#""buyer";q=200;w=10"#, r#""buyer";r=199"#]);
    assert!(!world.api.get("/v1/time").await.headers.contains_key("ratelimit"));
}

#[tokio::test]
async fn a_buyer_has_one_limit_over_all_tokens_and_cannot_use_up_the_address() {
    let world = World::with(&["--no-workers", "--buyer-rate-limit", "3/3600", "--address-rate-limit", "6/3600"]).await;
    world.sale("drop", "A", 5).await;
    let (ann, policy) = (browser(&world.api, "ann", "drop").await, r#""buyer";q=3;w=3600"#);
    assert_eq!(rate_limit(&ann.get("/v1/time").await), [policy, r#""buyer";r=2"#]);
    assert_eq!(rate_limit(&ann.get("/v1/reservations/nope").await), [policy, r#""buyer";r=1"#]);
    browser(&world.api, "ann", "later").await.get("/v1/time").await.expect(200);
    for _ in 0..10 {
        let reply = ann.post(RESERVE, cart("o")).await;
        assert_eq!(rate_limit(&reply), [policy, r#""buyer";r=0"#]);
        reply.refused(429, "rate_limited");
    }
    assert_eq!(world.figures("A").await, [5, 0, 5, 0, 0, 0]);

    browser(&key(&world, "admin", "other").await, "ann", "drop").await.get("/v1/time").await.expect(200);
    let bo = browser(&world.api, "bo", "drop").await;
    for (status, left) in [(200, 1), (200, 0), (429, 0)] {
        let reply = bo.get("/v1/time").await;
        assert_eq!(reply.status, status);
        assert_eq!(rate_limit(&reply), [r#""address";q=6;w=3600"#, &format!(r#""address";r={left}"#)]);
    }
    world.api.get("/v1/time").await.expect(200);
}

#[tokio::test]
async fn a_forwarded_address_counts_only_from_a_trusted_proxy() {
    let direct =
        World::with(&["--no-workers", "--address-rate-limit", "1/3600", "--trusted-proxies", "10.0.0.0/8"]).await;
    let ann = browser(&direct.api, "ann", "drop").await;
    from(&ann, "192.0.2.1").await.expect(200);
    from(&ann, "192.0.2.2, 10.0.0.1").await.refused(429, "rate_limited");

    let flags = ["--no-workers", "--address-rate-limit", "1/3600", "--trusted-proxies", "127.0.0.1,10.0.0.0/8"];
    let (_process, proxied) = crate::support::Process::serve(&direct.database, &flags).await;
    let ann = browser(&proxied, "ann", "drop").await;
    for (forwarded_for, status) in [
        ("192.0.2.1", 200),
        ("192.0.2.2, 10.1.2.3", 200),
        ("198.51.100.7, 192.0.2.1", 429),
        ("10.0.0.9, 192.0.2.2", 429),
        ("198.51.100.7", 200),
        ("2001:db8:0:1::1", 200),
        ("2001:db8:0:1:ffff::2", 429),
        ("2001:db8:0:2::1", 200),
    ] {
        assert_eq!(from(&ann, forwarded_for).await.status, status, "{forwarded_for}");
    }
}

#[tokio::test]
async fn invalid_tokens_count_against_their_address_but_not_against_its_buyers() {
    let world =
        World::with(&["--no-workers", "--invalid-rate-limit", "2/3600", "--trusted-proxies", "127.0.0.1"]).await;
    let signer = Signer::of(&world.api).await;
    let forger = Signer { kid: signer.kid.clone(), secret: "guess".into() };
    let forged = world.api.with_key(&forger.sign(&claims("ann", "drop")));
    from(&forged, "192.0.2.1").await.refused(401, "unauthorized");
    from(&world.api.with_key("junk"), "192.0.2.1").await.refused(401, "unauthorized");
    let reply = from(&forged, "192.0.2.1").await;
    assert_eq!(rate_limit(&reply), [r#""invalid";q=2;w=3600"#, r#""invalid";r=0"#]);
    reply.refused(429, "rate_limited");
    from(&forged, "192.0.2.2").await.refused(401, "unauthorized");

    // An old token that someone finds must not use up its buyer's limit.
    let expired = signer.sign(&with(claims("ann", "drop"), "exp", in_seconds(-5).into()));
    assert_eq!(from(&world.api.with_key(&expired), "192.0.2.1").await.refused(401, "unauthorized")["expired"], true);
    let honest = from(&world.api.with_key(&signer.sign(&claims("ann", "drop"))), "192.0.2.1").await;
    assert_eq!((honest.status, rate_limit(&honest)[1]), (200, r#""buyer";r=199"#));
}

#[tokio::test]
async fn each_key_has_its_own_limit_where_one_is_set() {
    let world = World::with(&["--no-workers", "--key-rate-limit", "2/3600"]).await;
    let ann = browser(&world.api, "ann", "drop").await;
    for status in [200, 429] {
        let reply = world.api.get("/v1/items").await;
        assert_eq!((reply.status, rate_limit(&reply)), (status, [r#""key";q=2;w=3600"#, r#""key";r=0"#]));
    }
    key(&world, "read", "default").await.get("/v1/items").await.expect(200);
    ann.get("/v1/time").await.expect(200);
    world.api.get("/readyz").await.expect(200);
}
