//! What is true of Citus alone. The rest of the suite runs on it too: see docs/testing.md.

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use serde_json::json;

use crate::support::{Api, Database, Process, Session, citus};

async fn earmark(database: &Database, args: &[&str]) {
    let output = Process::command(database).args(args).output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// The node that runs the statement as a whole, where there is one.
async fn node_of(sql: &Session, statement: &str) -> Option<String> {
    let plan = sql.0.query_typed(&format!("explain {statement}"), &[]).await.unwrap();
    plan.iter().find_map(|line| Some(line.get::<_, &str>(0).split_once("Node: ")?.1.to_owned()))
}

async fn rush(api: &Api) -> usize {
    let reserve = |n: u32| {
        let body =
            json!({"id": format!("o-{n}"), "buyer": format!("u-{}", n / 2), "sale": "drop", "lines": [{"sku": "A"}]});
        api.post("/v1/reservations", body)
    };
    let replies: Vec<_> = stream::iter(0..400).map(reserve).buffer_unordered(50).collect().await;
    assert!(replies.iter().all(|reply| ["", "sold_out", "limit_reached"].contains(&reply.code())), "{replies:?}");
    replies.iter().filter(|reply| reply.status == 201).count()
}

#[tokio::test]
#[ignore = "needs a Citus cluster, named by EARMARK_TEST_CITUS_URL"]
async fn an_installation_is_distributed_with_its_data_and_runs_drops_on_two_nodes() {
    let database = Database::empty().await;
    earmark(&database, &["migrate"]).await;
    let sql = database.session().await;
    let shops: Vec<String> = (0..6).map(|n| format!("shop-{n}")).collect();
    let mut keys = Vec::new();
    for shop in &shops {
        for call in [
            "create_shop(",
            "put_item('A', ",
            "adjust('k', 'A', 51, ",
            "put_sale('drop', '[{\"sku\": \"A\", \"quantity\": 51}]', ",
            "reserve('early', 'early', 'A', sale => 'drop', ",
        ] {
            assert_eq!(sql.call(&format!("{call}shop => '{shop}')")).await["outcome"], "ok");
        }
        keys.push(sql.call(&format!("create_key('admin', shop => '{shop}')")).await["data"]["key"].take());
    }
    // Without a limit, Citus drops the order of a subquery.
    let ledger = "select * from earmark.ledger order by shop, at limit 100";
    let before = sql.rows(ledger).await;

    citus::join(&citus::cluster().await, &database.name).await;
    earmark(&database, &["distribute", "--shards", "4"]).await;
    earmark(&database, &["distribute"]).await;
    // An upgrade installs the functions again.
    sql.run("update earmark_core.installation set sql_revision = 0").await;
    earmark(&database, &["migrate"]).await;
    assert_eq!(sql.rows(ledger).await, before);

    let mut nodes = Vec::new();
    for shop in &shops {
        let home = node_of(&sql, &format!("select * from earmark_core.stock where shop = '{shop}'")).await.unwrap();
        for function in ["reserve_batch", "confirm_batch", "release_batch", "settle_batch", "work"] {
            let nulls = format!("select repeat(', null', pronargs - 1) from pg_proc where proname = '{function}'");
            let call = format!("{function}('{shop}'{})", sql.value(&nulls).await.as_str().unwrap());
            let plan = sql.0.query_typed(&format!("explain select earmark_core.{call}"), &[]).await.unwrap();
            assert!(plan[0].get::<_, &str>(0).contains("Citus"), "{call} is not delegated");
        }
        nodes.push(home);
    }
    assert!(nodes.iter().any(|node| *node != nodes[0]), "every shop is on {}", nodes[0]);

    let (_process, api) = Process::serve(&database, &[]).await;
    let apis: Vec<Api> = keys.iter().map(|key| api.with_key(key.as_str().unwrap())).collect();
    assert_eq!(join_all(apis.iter().map(rush)).await, [50; 6]);
    for api in &apis {
        api.post("/v1/reservations/early/confirm", json!({"payment": "p"})).await.expect(200);
        let sale = api.get("/v1/sales/drop").await.expect(200);
        assert_eq!(["available", "held", "sold"].map(|figure| sale["items"][0][figure].clone()), [0, 50, 1]);
    }
    earmark(&database, &["audit"]).await;
    // Across shops, Citus plans a view in another way than for one.
    for view in sql.rows("select viewname from pg_views where schemaname = 'earmark'").await {
        sql.run(&format!("select * from earmark.{}", view["viewname"].as_str().unwrap())).await;
    }
}

#[tokio::test]
#[ignore = "needs a Citus cluster, named by EARMARK_TEST_CITUS_URL"]
async fn a_granted_role_reads_its_own_shop_through_an_upgrade_and_no_more_by_the_views_functions() {
    let database = Database::new().await;
    let (admin, role) = (database.admin().await, &database.name);
    for call in ["create_shop('other')", "put_item('A')", "put_item('B', shop => 'other')"] {
        assert_eq!(admin.call(call).await["outcome"], "ok");
    }
    admin.run(&format!("create role {role}")).await;
    admin.run(&format!("select earmark.grant_access('{role}', 'read', 'other')")).await;
    admin.run("select earmark.create_webhook('https://shop.example/hook', shop => 'other')").await;
    admin.run("update earmark_core.installation set sql_revision = 0").await;
    earmark(&database, &["migrate"]).await;
    assert_eq!(database.session().await.value("select count(*) from earmark.stock").await, 2);

    let granted = database.admin().await;
    granted.run(&format!("set role {role}")).await;
    assert_eq!(granted.rows("select shop, sku from earmark.stock").await, [json!({"shop": "other", "sku": "B"})]);
    for (shop, rows) in [("other", 1), ("default", 0)] {
        let directly =
            format!("select count(*) from earmark_core.view_of_shops('{shop}') r (shop text, at timestamptz)");
        assert_eq!(granted.value(&directly).await, rows);
    }
    assert_eq!(granted.value("select count(*) from earmark.endpoints").await, 0);
    assert_eq!(granted.error("select from earmark_core.stock").await.0, "42501");

    admin.run(&format!("select earmark.revoke_access('{role}')")).await;
    assert_eq!(granted.error("select from earmark.stock").await.0, "42501");
    admin.run(&format!("drop role {role}")).await;
}
