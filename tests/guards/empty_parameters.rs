//! A variable that a script forgot to set must not widen a list, or turn a rehearsal into the real thing.

use reqwest::Method;

use crate::support::{Reply, World};

#[tokio::test]
async fn every_described_parameter_but_after_needs_a_value() {
    let world = World::without_workers().await;
    let description = world.api.get("/openapi.json").await.expect(200);
    let (mut tried, mut faults) = (0, Vec::new());
    for (route, operations) in description["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let parameters = operation["parameters"].as_array().into_iter().flatten();
            for parameter in parameters.filter(|parameter| parameter["in"] == "query" && parameter["name"] != "after") {
                let name = parameter["name"].as_str().unwrap();
                let is_flag = parameter["schema"]["type"] == "boolean";
                for query in [format!("{name}="), name.to_owned()].into_iter().take(if is_flag { 1 } else { 2 }) {
                    let path = format!("{}?{query}", route.replace(['{', '}'], ""));
                    let request = world.api.request(method.to_uppercase().parse().unwrap(), &path);
                    let response = request.send().await.unwrap();
                    let is_refused = response.status() == 400
                        && response.text().await.unwrap().contains(&format!("`{name}` has no value"));
                    faults.extend((!is_refused).then_some(path));
                    tried += 1;
                }
            }
        }
    }
    assert!(tried > 50 && faults.is_empty(), "of {tried}, these passed: {faults:#?}");
}

#[tokio::test]
async fn an_empty_value_changes_nothing_and_an_empty_after_is_the_start() {
    let world = World::without_workers().await;
    let import = async |query: &str| {
        Reply::to(world.api.request(Method::POST, &format!("/v1/imports?{query}")).body("sku,quantity\nA,5\n")).await
    };
    for query in ["dry_run=", "location=", "location", "dry_run=false&dry_run="] {
        import(query).await.refused(400, "invalid_request");
    }
    import("dry_run").await.expect(200);
    world.api.get("/v1/items/A").await.refused(404, "not_found");

    world.stock("A", 1).await;
    world.api.get("/v1/items?sku=A&sku=").await.refused(400, "invalid_request");
    for list in ["/v1/items", "/v1/events"] {
        let first = world.api.get(list).await.expect(200);
        assert_eq!(world.api.get(&format!("{list}?after=")).await.expect(200), first);
    }
}
