//! Keys, roles and shops.

use serde_json::{Value, json};

use super::steps::*;
use crate::support::{Api, Reply, World};

async fn new_key(world: &World, role: &str, shop: &str) -> (Api, String) {
    let (code, key, errors) = earmark(&world.database, &["keys", "create", "--role", role, "--shop", shop]).await;
    assert_eq!(code, 0, "{errors}");
    (world.api.with_key(key.trim()), key.trim().to_owned())
}

#[tokio::test]
async fn each_role_reaches_its_own_routes() {
    let world = World::without_workers().await;
    let routes = [
        (
            "admin checkout stock read",
            "GET /v1/items, GET /v1/items/A, GET /v1/sales/s, GET /v1/reservations, GET /v1/events, GET /v1/audit",
        ),
        ("admin checkout", "POST /v1/reservations, POST /v1/reservations/o/confirm, POST /v1/reservations/o/release"),
        ("admin checkout", "POST /v1/reservations/o/extend, PUT /v1/reservations/o/lines"),
        ("admin stock", "PUT /v1/items/A, POST /v1/items/A/adjustments, POST /v1/items/A/counts, POST /v1/imports"),
        ("admin checkout stock", "POST /v1/reservations/o/fulfillments, POST /v1/reservations/o/refunds"),
        (
            "admin",
            "PUT /v1/sales/s, POST /v1/sales/s/pause, POST /v1/sales/s/end, POST /v1/releases, POST /v1/audit/repair",
        ),
    ];
    for role in ["admin", "checkout", "stock", "read", "unknown"] {
        let api = if role == "unknown" {
            world.api.with_key("no-such-key")
        } else {
            new_key(&world, role, "default").await.0
        };
        for (roles, call) in routes.iter().flat_map(|(roles, calls)| calls.split(", ").map(move |call| (roles, call))) {
            let (method, path) = call.split_once(' ').unwrap();
            let reply = Reply::to(api.request(method.parse().unwrap(), path)).await;
            match role {
                "unknown" => drop(reply.refused(401, "unauthorized")),
                _ if roles.contains(role) => {
                    assert!(![401, 403, 500].contains(&reply.status), "{role} {call}: {reply:?}")
                }
                _ => drop(reply.refused(403, "forbidden")),
            }
        }
    }

    let (client, request) = world.api.request(reqwest::Method::GET, "/v1/items").build_split();
    let mut request = request.unwrap();
    request.headers_mut().remove("authorization");
    let reply = Reply::to(reqwest::RequestBuilder::from_parts(client, request)).await;
    assert_eq!(reply.headers["www-authenticate"], "Bearer");
    reply.refused(401, "unauthorized");
}

#[tokio::test]
async fn a_key_is_stored_hashed_and_refused_once_revoked() {
    let world = World::with(&["--no-workers", "--log", "trace"]).await;
    let (api, key) = new_key(&world, "read", "default").await;
    api.get("/v1/items").await.expect(200);

    let (_, list, _) = earmark(&world.database, &["keys", "list"]).await;
    let id = list.lines().find(|line| line.contains(" read ")).unwrap().split(' ').next().unwrap();
    assert_eq!(earmark(&world.database, &["keys", "revoke", id]).await.0, 0);
    api.get("/v1/items").await.refused(401, "unauthorized");
    world.api.get("/v1/items").await.expect(200);
    let (code, _, errors) = earmark(&world.database, &["keys", "revoke", "nope"]).await;
    assert!(code == 1 && errors.contains("nope"), "{errors}");

    let stored = Value::from(world.sql.rows("table earmark_core.api_keys").await).to_string();
    for text in [stored, list.clone(), world.process.printed()] {
        assert!(
            !text.contains(&key) && !text.contains(&hex::encode(&key)) && !text.contains(crate::support::ADMIN_KEY)
        );
    }
}

#[tokio::test]
async fn nothing_crosses_shops() {
    let world = World::without_workers().await;
    assert_eq!(earmark(&world.database, &["keys", "create", "--role", "admin", "--shop", "other"]).await.0, 1);
    assert_eq!(earmark(&world.database, &["shops", "create", "other"]).await.0, 0);
    assert!(earmark(&world.database, &["shops", "list"]).await.1.contains("other"));
    let (other, _) = new_key(&world, "admin", "other").await;
    world.sale("drop", "A", 2).await;
    world.api.post_keyed("/v1/items/A/adjustments", "k", json!({"delta": 1})).await.expect(200);
    world.api.post(RESERVE, unit("o", Some("drop"), "A")).await.expect(201);

    for path in ["/v1/items/A", "/v1/sales/drop", "/v1/reservations/o"] {
        // Cached reads, in turn.
        Reply::to(world.api.request(reqwest::Method::GET, path)).await.expect(200);
        Reply::to(other.request(reqwest::Method::GET, path)).await.refused(404, "not_found");
    }
    for path in ["/v1/reservations/o/confirm", "/v1/reservations/o/release", "/v1/sales/drop/end"] {
        other.post(path, json!({})).await.refused(404, "not_found");
    }
    for path in
        ["/v1/items", "/v1/items?sku=A", "/v1/sales", "/v1/reservations", "/v1/reservations?buyer=o", "/v1/events"]
    {
        assert_eq!(other.get(path).await.expect(200)["data"], json!([]), "{path}");
    }
    other.post(RESERVE, unit("o", Some("drop"), "A")).await.refused(422, "unknown_sale");

    // The same names and keys are the other shop's own to use.
    other.put("/v1/items/A", json!({})).await.expect(201);
    assert_eq!(other.post_keyed("/v1/items/A/adjustments", "k", json!({"delta": 7})).await.expect(200)["on_hand"], 7);
    other.put("/v1/sales/drop", json!({"items": [{"sku": "A", "quantity": 7}]})).await.expect(201);
    assert_eq!(outcome(&other.post(RESERVE, unit("o", Some("drop"), "A")).await), "ok");
    other.post("/v1/reservations/o/confirm", json!({})).await.expect(200);
    assert_eq!(world.figures("A").await, [3, 1, 1, 1, 0, 0]);
    assert_eq!(story(&world, "reservation.").await, ["held o"]);
    assert_eq!(earmark(&world.database, &["audit"]).await.0, 0);
}
