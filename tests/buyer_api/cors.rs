//! Which pages may call.

use reqwest::Method;

use super::*;
use crate::support::Reply;

const SHOP: &str = "https://shop.example";

async fn preflight(api: &Api, origin: &str, call: &str) -> Reply {
    let (method, path) = call.split_once(' ').unwrap();
    let request =
        api.request(Method::OPTIONS, path).header("origin", origin).header("access-control-request-method", method);
    let (client, request) = request.build_split();
    let mut request = request.unwrap();
    request.headers_mut().remove("authorization");
    Reply::to(reqwest::RequestBuilder::from_parts(client, request)).await
}

async fn get(api: &Api, origin: &str, path: &str) -> Reply {
    Reply::to(api.request(Method::GET, path).header("origin", origin)).await
}

fn header<'a>(reply: &'a Reply, name: &str) -> &'a str {
    reply.headers.get(format!("access-control-{name}")).map_or("", |value| value.to_str().unwrap())
}

#[tokio::test]
async fn no_origin_is_allowed_by_default() {
    let world = World::without_workers().await;
    let ann = browser(&world.api, "ann", "drop").await;
    for reply in [preflight(&ann, SHOP, "POST /v1/reservations").await, get(&ann, SHOP, "/v1/time").await] {
        assert_eq!(header(&reply, "allow-origin"), "");
    }
}

#[tokio::test]
async fn a_preflight_passes_for_listed_origins_and_a_tokens_calls() {
    let world = World::with(&["--no-workers", "--cors-origins", "http://localhost:3000,https://Shop.example/"]).await;
    for call in
        ["POST /v1/reservations", "POST /v1/reservations/o/release", "GET /v1/sales/s/challenge", "GET /v1/time"]
    {
        let reply = preflight(&world.api, SHOP, call).await;
        assert_eq!((reply.status, header(&reply, "allow-origin")), (200, SHOP), "{call}");
        assert!(header(&reply, "allow-methods") == "GET,POST" && header(&reply, "max-age") == "7200");
        assert!(
            ["authorization", "content-type", "idempotency-key", "traceparent", "tracestate"]
                .iter()
                .all(|name| header(&reply, "allow-headers").contains(name))
        );
        assert_eq!(header(&reply, "allow-credentials"), "");
    }
    for (origin, call) in [
        (SHOP, "POST /v1/reservations/o/confirm"),
        (SHOP, "PUT /v1/sales/s"),
        (SHOP, "POST /v1/buyer-tokens"),
        (SHOP, "GET /v1/events"),
        ("http://shop.example", "GET /v1/time"),
        ("https://shop.example.other.example", "GET /v1/time"),
        ("http://localhost:3001", "GET /v1/time"),
        ("null", "GET /v1/time"),
    ] {
        let reply = preflight(&world.api, origin, call).await;
        assert_eq!(header(&reply, "allow-origin"), "", "{origin} {call}");
    }
}

#[tokio::test]
async fn a_page_can_read_answers_refusals_and_their_headers() {
    let world = World::with(&["--no-workers", "--cors-origins", SHOP, "--buyer-rate-limit", "3/3600"]).await;
    let ann = browser(&world.api, "ann", "drop").await;
    assert_eq!(header(&get(&ann, "https://other.example", "/v1/time").await, "allow-origin"), "");
    assert_eq!(header(&get(&world.api, SHOP, "/v1/items").await, "allow-origin"), "");
    for (api, path, status) in [
        (&ann, "/v1/time", 200),
        (&ann, "/v1/reservations/nope", 404),
        (&ann, "/v1/time", 429),
        (&ann.with_key("undefined"), "/v1/time", 401),
    ] {
        let reply = get(api, SHOP, path).await;
        assert_eq!((reply.status, header(&reply, "allow-origin")), (status, SHOP));
        assert!(reply.headers["vary"].to_str().unwrap().starts_with("origin"));
        assert_eq!(reply.headers["cache-control"], "no-store");
        let exposed: Vec<&str> = header(&reply, "expose-headers").split(',').collect();
        assert!(
            ["retry-after", "ratelimit", "ratelimit-policy", "idempotent-replayed"]
                .iter()
                .all(|name| exposed.contains(name))
        );
    }
}
