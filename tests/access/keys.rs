//! Keys and shops from the command line.

use serde_json::json;

use crate::support::{Process, World};

#[tokio::test]
async fn a_key_works_in_its_own_shop_until_it_is_revoked() {
    let world = World::without_workers().await;
    let earmark = async |args: &str| {
        let output = Process::command(&world.database).args(args.split(' ')).output().await.unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    };
    let create = "keys create --role admin --shop other";
    assert_eq!(earmark(create).await.0, 1);
    assert_eq!(earmark("shops create other").await.0, 0);
    assert!(earmark("shops list").await.1.contains("other"));
    let other = world.api.with_key(earmark(create).await.1.trim());

    // The same names and idempotency keys are each shop's own to use.
    for (api, delta) in [(&world.api, 1), (&other, 7)] {
        api.put("/v1/items/A", json!({})).await.expect(201);
        let item = api.post_keyed("/v1/items/A/adjustments", "k", json!({"delta": delta})).await.expect(200);
        assert_eq!(item["on_hand"], delta);
    }

    let list = earmark("keys list --shop other").await.1;
    let id = list.lines().nth(1).unwrap().split(' ').next().unwrap();
    assert_eq!(earmark(&format!("keys revoke {id}")).await.0, 1);
    other.get("/v1/items").await.expect(200);
    assert_eq!(earmark(&format!("keys revoke {id} --shop other")).await.0, 0);
    other.get("/v1/items").await.refused(401, "unauthorized");
    world.api.get("/v1/items").await.expect(200);
}
