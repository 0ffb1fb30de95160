//! Walks the routes as each kind of caller.

use serde_json::{Value, json};

use super::route_table::{PUBLIC, ROUTES, UNDESCRIBED};
use super::shop::{MARK, Shop, text};
use super::snapshot::snapshot;
use crate::delivery::receiver::{OK, Receiver};
use crate::limits::elsewhere::sources;
use crate::support::{ADMIN_KEY, Api, World};

/// The status, and the headers and body as text. Of a stream, it takes what comes first.
pub async fn send(api: &Api, credential: Option<&str>, call: &str) -> (u16, String) {
    let mut parts = call.splitn(3, ' ');
    let (method, path) = (parts.next().unwrap().parse().unwrap(), parts.next().unwrap());
    let request = api.with_key(credential.unwrap_or_default()).request(method, path).header("idempotency-key", path);
    let (client, request) = request.body(parts.next().unwrap_or_default().to_owned()).build_split();
    let mut request = request.unwrap();
    if credential.is_none() {
        request.headers_mut().remove("authorization");
    }
    let mut response = client.execute(request).await.unwrap();
    let (status, headers) = (response.status().as_u16(), format!("{:?}", response.headers()));
    let body = match headers.contains("text/event-stream") {
        true => response.chunk().await.unwrap().unwrap(),
        false => response.bytes().await.unwrap(),
    };
    (status, headers + &String::from_utf8_lossy(&body))
}

/// For the buyer `ann`, in the sale that the call is about.
async fn token(admin: &Api, call: &str) -> String {
    let sale = if call.contains("/proven/") { "proven" } else { "drop" };
    text(&admin.post("/v1/buyer-tokens", json!({"buyer": "ann", "sale": sale})).await.expect(201)["token"])
}

struct Walk<'a> {
    world: &'a World,
    faults: Vec<String>,
}

impl Walk<'_> {
    /// No caller here may see anything of the shop `default`.
    async fn expect(&mut self, who: &str, credential: Option<&str>, call: &str, expected: u16) {
        let (status, answer) = send(&self.world.api, credential, call).await;
        let asks_for_a_key = answer.contains(r#""www-authenticate": "Bearer""#);
        if status != expected || answer.contains(MARK) || asks_for_a_key != (expected == 401) {
            self.faults.push(format!("{who}: {call}: {status} for {expected}: {answer:.900}"));
        }
    }

    async fn without_a_good_key(&mut self, first: &Shop, revoked: &str) {
        for (who, credential) in [("no key", None), ("an unknown key", Some("none")), ("a revoked key", Some(revoked))]
        {
            for &(allowed, status, _, call) in ROUTES {
                self.expect(who, credential, &first.fill(call), if allowed == PUBLIC { status } else { 401 }).await;
            }
            for path in UNDESCRIBED {
                self.expect(who, credential, &format!("GET {path}"), 200).await;
            }
        }
    }

    /// In a shop whose things have the same names as those of the first.
    async fn with_role(&mut self, role: &str, other: &Shop) {
        let sql = &self.world.sql;
        let admin = self.world.api.with_key(&other.key(sql, "admin").await);
        let key = if role == "buyer" { None } else { Some(other.key(sql, role).await) };
        let before = snapshot(sql, &other.name).await;
        for is_allowed in [false, true] {
            for &(allowed, status, _, call) in ROUTES {
                if is_allowed == (allowed == PUBLIC || allowed.contains(role)) {
                    let credential = if let Some(key) = &key { key.clone() } else { token(&admin, call).await };
                    // Outside /v1, a token is only a key that nobody knows.
                    let refusal = if key.is_none() && !call.contains(" /v1/") { 401 } else { 403 };
                    let expected = if is_allowed { status } else { refusal };
                    self.expect(role, Some(&credential), &other.fill(call), expected).await;
                }
            }
            if !is_allowed {
                assert_eq!(snapshot(sql, &other.name).await, before, "a refusal of {role} changed something");
            }
        }
    }

    /// Asks for the first shop's things, just after that shop has had them cached.
    async fn as_an_empty_shop(&mut self, first: &Shop) {
        let key = Shop::empty(&self.world.sql, "empty").await.key(&self.world.sql, "admin").await;
        let (admin, mut own_marks) = (self.world.api.with_key(&key), 0);
        for &(allowed, _, status, call) in ROUTES {
            let call = first.fill(call);
            if call.starts_with("GET") {
                own_marks += usize::from(send(&self.world.api, Some(ADMIN_KEY), &call).await.1.contains(MARK));
            }
            self.expect("another shop's admin", Some(&key), &call, status).await;
            if allowed.contains("buyer") {
                self.expect("another shop's buyer", Some(&token(&admin, &call).await), &call, status).await;
            }
        }
        assert!(own_marks >= 25, "only {own_marks} answers to the first shop itself have its mark");
    }
}

#[tokio::test]
async fn each_caller_reaches_its_own_routes_and_nothing_of_another_shop() {
    let world = World::with(&["--no-workers", "--webhook-allow-private", "--invalid-rate-limit", "off"]).await;
    assert_the_table_is_whole(&world.api.get("/openapi.json").await.expect(200));
    let (sql, receiver) = (&world.sql, Receiver::always(OK).await);
    let first = Shop::filled(sql, "default", &receiver.url).await;
    let revoked = first.call(sql, "create_key('admin'").await;
    first.call(sql, &format!("revoke_key('{}'", text(&revoked["id"]))).await;
    let before = snapshot(sql, "default").await;

    let mut walk = Walk { world: &world, faults: Vec::new() };
    walk.without_a_good_key(&first, &text(&revoked["key"])).await;
    for role in ["buyer", "metrics", "read", "checkout", "stock", "admin"] {
        walk.with_role(role, &Shop::filled(sql, role, &receiver.url).await).await;
    }
    walk.as_an_empty_shop(&first).await;
    assert!(walk.faults.is_empty(), "{}", walk.faults.join("\n"));
    assert_eq!(snapshot(sql, "default").await, before);
}

fn assert_the_table_is_whole(description: &Value) {
    for (route, operations) in description["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let is_of_route = |call: &str| {
                let (its_method, rest) = call.split_once(' ').unwrap();
                let path = rest.split([' ', '?']).next().unwrap();
                its_method.eq_ignore_ascii_case(method)
                    && path.matches('/').count() == route.matches('/').count()
                    && path.split('/').zip(route.split('/')).all(|(given, part)| given == part || part.starts_with('{'))
            };
            let row = ROUTES.iter().find(|(.., call)| is_of_route(call));
            let (allowed, ..) = row.unwrap_or_else(|| panic!("the table has no call of {method} {route}"));
            let takes_tokens = operation["security"].to_string().contains("buyerToken");
            assert_eq!(takes_tokens, allowed.contains("buyer"), "the description of {method} {route}");
        }
    }
    let routings = sources(&["src/http"]).matches(".route(").count();
    assert_eq!(routings, 3, "besides the described routes, there are only the console, /docs and /openapi.json");
}
