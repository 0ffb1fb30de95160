//! `/openapi.json` against the docs and the server. `.ci/check-openapi` compares it with the answers.

use std::collections::BTreeSet;

use reqwest::Method;
use serde_json::Value;

use crate::support::{Reply, World};

struct Operation {
    method: String,
    path: String,
    about: Value,
}

async fn read(world: &World) -> (Value, Vec<Operation>) {
    let document = world.api.with_key("none").get("/openapi.json").await.expect(200);
    let mut operations = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, about) in methods.as_object().unwrap() {
            operations.push(Operation { method: method.to_uppercase(), path: path.clone(), about: about.clone() });
        }
    }
    assert!(operations.len() > 30);
    (document, operations)
}

#[tokio::test]
async fn every_operation_is_described_in_full() {
    let (document, operations) = read(&World::without_workers().await).await;
    assert_eq!(document["openapi"], "3.1.0");
    for reference in document.to_string().split(r##""$ref":"#"##).skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert!(document.pointer(reference).is_some(), "{reference} is not there");
    }

    let mut ids = BTreeSet::new();
    for Operation { about, .. } in &operations {
        let id = about["operationId"].as_str().unwrap();
        assert!(ids.insert(id), "{id} names two operations");
        let contents = |of: &Value| of["content"].as_object().and_then(|all| all.values().next()).cloned();
        assert!(contents(&about["requestBody"]).is_none_or(|body| !body["example"].is_null()), "{id} has no example");

        let responses = about["responses"].as_object().unwrap();
        assert!(responses.keys().any(|status| status.starts_with('2')), "{id} has no success");
        for (status, response) in responses {
            let unexplained = response["description"].as_str().unwrap().lines().find(|line| line.ends_with("`: "));
            assert_eq!(unexplained, None, "{id} has a code without a row in codes.rs");
            let Some(answer) = contents(response) else { continue };
            let target = |schema: &Value| document.pointer(schema["$ref"].as_str()?.strip_prefix('#')?);
            let schema = target(&answer["schema"]).unwrap_or(&Value::Null);
            // A page is shown by the example of its entries.
            let entry = target(&schema["properties"]["data"]["items"]).unwrap_or(schema);
            let examples = [&answer["example"], &schema["examples"][0], &entry["examples"][0]];
            assert!(examples.iter().any(|example| !example.is_null()), "{id} has no example of its {status}");
        }
    }
}

#[tokio::test]
async fn the_server_lets_in_the_roles_that_are_described_and_no_others() {
    let world = World::without_workers().await;
    let (_, operations) = read(&world).await;
    for role in ["none", "read", "checkout", "stock", "admin"] {
        let key = world.sql.call(&format!("create_key('{role}')")).await;
        let api = world.api.with_key(key["data"]["key"].as_str().unwrap_or("none"));
        for Operation { method, path, about } in &operations {
            // The unknown parameter makes whoever is let in stop there.
            let path = path.replace(['{', '}'], "") + "?unknown=1";
            let reply = Reply::to(api.request(Method::from_bytes(method.as_bytes()).unwrap(), &path)).await;
            let is_open = about["security"].as_array().unwrap().is_empty();
            let is_allowed = is_open || about["x-roles"].as_array().unwrap().contains(&role.into());
            assert_eq!(![401, 403].contains(&reply.status), is_allowed, "{role}: {method} {path}: {}", reply.body);
            assert!(about["responses"].get(reply.status.to_string()).is_some(), "{method} {path}: {}", reply.body);
        }
    }
}

/// The calls that the docs name in code spans, without the names of parameters. `…` stands for a path's beginning.
fn documented_calls() -> BTreeSet<(String, String)> {
    let mut calls = BTreeSet::new();
    for page in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap() {
        let text = std::fs::read(page.unwrap().path()).unwrap();
        for line in String::from_utf8_lossy(&text).lines() {
            // In "`POST /a`, `…/b`" the method carries over, and in "`PUT` and `GET /a`" the path does.
            let (mut methods, mut had_path) = (Vec::new(), false);
            for word in line.split('`').skip(1).step_by(2).flat_map(|span| span.split(' ')) {
                if ["GET", "PUT", "POST", "PATCH", "DELETE"].contains(&word) {
                    if std::mem::take(&mut had_path) {
                        methods.clear();
                    }
                    methods.push(word);
                } else if word == "…" || word.trim_start_matches('…').starts_with('/') {
                    had_path = true;
                    let path = shape(word.split('?').next().unwrap());
                    calls.extend(methods.iter().map(|method| (method.to_string(), path.clone())));
                }
            }
        }
    }
    calls
}

fn shape(path: &str) -> String {
    path.split('/').map(|part| if part.starts_with('{') { "{}" } else { part }).collect::<Vec<_>>().join("/")
}

#[tokio::test]
async fn the_docs_and_the_description_have_the_same_calls() {
    let (_, operations) = read(&World::without_workers().await).await;
    let described: Vec<_> = operations.iter().map(|one| (one.method.clone(), shape(&one.path))).collect();
    let documented = documented_calls();
    let names = |(method, path): &(String, String), call: &(String, String)| {
        // A bare `…` is the page on reservations naming one.
        let ending = path.strip_prefix('…').map(|ending| if ending.is_empty() { "/reservations/{}" } else { ending });
        // An example may have a name where the route has a parameter.
        let is_whole = path.matches('/').count() == call.1.matches('/').count()
            && path.split('/').zip(call.1.split('/')).all(|(given, part)| given == part || part == "{}");
        *method == call.0 && ending.map_or(is_whole, |ending| call.1.ends_with(ending))
    };

    let of_api = documented.iter().filter(|(_, path)| path.starts_with("/v1/") || path.starts_with('…'));
    let undescribed: Vec<_> = of_api.filter(|name| !described.iter().any(|call| names(name, call))).collect();
    let undocumented: Vec<_> =
        described.iter().filter(|call| !documented.iter().any(|name| names(name, call))).collect();
    assert!(undescribed.is_empty(), "only in docs/: {undescribed:?}");
    assert!(undocumented.is_empty(), "only in /openapi.json: {undocumented:?}");
}

#[tokio::test]
async fn the_reference_needs_no_key_and_nothing_from_elsewhere() {
    let world = World::without_workers().await;
    let reply = world.api.with_key("none").get("/docs").await;
    assert_eq!(reply.status, 200);
    let policy = reply.headers["content-security-policy"].to_str().unwrap();
    assert!(policy.starts_with("default-src 'none'; script-src 'sha256-"), "{policy}");
    assert!(policy.contains("connect-src 'self';") && !policy.contains("http"), "{policy}");
}

#[tokio::test]
async fn every_event_type_is_described_and_so_is_a_webhooks_request() {
    let world = World::without_workers().await;
    let (document, _) = read(&world).await;
    let described = document["components"]["schemas"]["Event"]["discriminator"]["mapping"].as_object().unwrap();
    let types = world.sql.value("select earmark_core.event_types() || '{webhook.test}'").await;
    let types = types.as_array().unwrap().iter().map(|name| format!("earmark.{}", name.as_str().unwrap()));
    assert_eq!(described.keys().cloned().collect::<BTreeSet<_>>(), types.collect());
    assert!(document["webhooks"]["event"]["post"]["requestBody"].to_string().contains("schemas/Event"));
}

#[tokio::test]
async fn the_feeds_next_is_a_webhooks_after() {
    let world = World::without_workers().await;
    world.stock("A", 1).await;
    let next = world.api.get("/v1/events").await.expect(200)["next"].take();
    let webhook = serde_json::json!({"url": "https://shop.example/earmark", "after": next});
    assert_eq!(world.api.post("/v1/webhooks", webhook).await.expect(201)["position"].to_string(), next);
}
