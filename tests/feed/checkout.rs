//! Runs the requests of docs/checkout.md, and compares the answers with those printed there.

use serde_json::Value;

use crate::support::{Reply, World};

const PAGE: &str = include_str!("../../docs/checkout.md");

/// The page leaves out fields, and writes … for a value that differs from run to run.
fn matches(shown: &Value, actual: &Value) -> bool {
    match (shown, actual) {
        (Value::Object(shown), Value::Object(actual)) => {
            shown.iter().all(|(name, value)| actual.get(name).is_some_and(|actual| matches(value, actual)))
        }
        (Value::Array(shown), Value::Array(actual)) => {
            shown.len() == actual.len() && shown.iter().zip(actual).all(|(shown, actual)| matches(shown, actual))
        }
        _ => shown == actual || (shown == "…" && !actual.is_null()),
    }
}

#[tokio::test]
async fn the_page_on_checkout_tells_the_truth() {
    let world = World::new().await;
    let mut requests = 0;
    for block in PAGE.split("```http\n").skip(1).map(|rest| rest.split_once("```").unwrap().0) {
        let parts: Vec<&str> = block.trim_end().split("\n\n").collect();
        for exchange in parts.chunks(2) {
            let (head, body) = exchange[0].split_at(exchange[0].find("\n{").unwrap_or(exchange[0].len()));
            let mut lines = head.lines();
            let (method, path) = lines.next().unwrap().split_once(' ').unwrap();
            let mut request = world.api.request(method.parse().unwrap(), path).body(body.to_owned());
            for (name, value) in lines.map(|line| line.split_once(": ").unwrap()) {
                request = request.header(name, value);
            }
            let (status, shown) = exchange[1].split_once(' ').unwrap();
            let actual = Reply::to(request).await.expect(status.parse().unwrap());
            assert!(matches(&serde_json::from_str(shown).unwrap(), &actual), "{method} {path} answered {actual:#}");
            requests += 1;
        }
    }
    assert_eq!(requests, PAGE.lines().filter(|line| line.contains(" /v1/") && line.starts_with(['G', 'P'])).count());
    world.assert_audit_clean().await;
}
