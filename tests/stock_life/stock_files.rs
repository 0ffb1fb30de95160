//! Stock files through the real import and export.

use std::path::{Path, PathBuf};

use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use super::{brief, now, prepare, rows};
use crate::support::{Api, Process, Reply, World, eventually};

async fn import(api: &Api, query: &str, file: impl Into<reqwest::Body>) -> Reply {
    Reply::to(api.request(Method::POST, &format!("/v1/imports?{query}")).body(file)).await
}

/// Whether the command succeeded, and all that it printed.
async fn earmark(world: &World, args: &[&str]) -> (bool, String) {
    let output = Process::command(&world.database).args(args).output().await.unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

async fn new_shop(world: &World, shop: &str) -> Api {
    prepare(&world.sql, &[&format!("create_shop('{shop}')")]).await;
    let key = world.sql.call(&format!("create_key('stock', shop => '{shop}')")).await;
    world.api.with_key(key["data"]["key"].as_str().unwrap())
}

async fn stock_of(world: &World, shop: &str) -> Vec<Value> {
    let columns = "sku, name, location, on_hand, low_stock_threshold";
    world.sql.rows(&format!("select {columns} from earmark.stock where shop = '{shop}' order by sku, location")).await
}

fn counts(answer: &Value) -> String {
    brief([answer], "created updated unchanged").remove(0)
}

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files").join(name)
}

#[tokio::test]
async fn every_sample_imports_alike_over_http_and_by_command() {
    let world = World::without_workers().await;
    let expected: Value = serde_json::from_slice(&std::fs::read(sample("expected.json")).unwrap()).unwrap();
    for (name, expected) in expected.as_object().unwrap() {
        let (api, by_command) = (new_shop(&world, name).await, format!("{name} by command"));
        new_shop(&world, &by_command).await;
        let reply = import(&api, "", std::fs::read(sample(name)).unwrap()).await;
        let (succeeded, printed) =
            earmark(&world, &["import", sample(name).to_str().unwrap(), "--shop", &by_command]).await;

        assert_eq!(succeeded, expected["refused_lines"].is_null(), "{printed}");
        if succeeded {
            assert!(printed.contains(&format!("{} created", reply.expect(200)["created"])), "{printed}");
        } else {
            let lines = brief(rows(&reply.refused(422, "invalid_file")["errors"]), "line");
            assert_eq!(format!("[{}]", lines.join(",")), expected["refused_lines"].to_string());
            assert!(lines.iter().all(|line| printed.contains(&format!("line {line}: "))), "{printed}");
        }
        for (sku, on_hand) in expected["on_hand"].as_object().unwrap() {
            let item = api.get(&format!("/v1/items/{sku}")).await;
            assert_eq!(item.expect(if on_hand.is_null() { 404 } else { 200 })["on_hand"], *on_hand, "{name}: {sku}");
        }
        assert_eq!(stock_of(&world, name).await, stock_of(&world, &by_command).await);
    }
    assert_eq!(world.sql.rows("select * from earmark.audit()").await, [] as [Value; 0]);
}

#[tokio::test]
async fn no_quantity_or_sku_is_guessed() {
    let world = World::without_workers().await;
    world.stock("A", 5).await;
    let answer = import(&world.api, "", "sku,quantity\nA,\n0017,\"1,800\"\n17,4\n").await.expect(200);
    assert_eq!(brief(rows(&answer["skipped"]), "line"), ["2"]);
    let before = stock_of(&world, "default").await;
    assert_eq!(brief(&before, "sku on_hand"), ["0017 1800", "17 4", "A 5"]);

    let problem = import(&world.api, "", "sku,quantity\nA,9\n1.23E+12,1\n").await.refused(422, "invalid_file");
    assert_eq!(brief(rows(&problem["errors"]), "line"), ["3"]);
    import(&world.api, "", "Ref;Left\nA;1.800\n").await.refused(422, "invalid_file");
    import(&world.api, "column=price=Left", "").await.refused(400, "invalid_request");
    assert_eq!(stock_of(&world, "default").await, before);

    prepare(&world.sql, &["put_location('east')"]).await;
    let options = "column=sku=Ref&column=quantity=Left&decimal=comma&location=east";
    import(&world.api, options, "Ref;Left\nA;1.800\n").await.expect(200);
    assert_eq!(world.figures("A").await[0], 1805);
}

#[tokio::test]
async fn a_dry_run_shows_what_the_import_then_does() {
    let world = World::without_workers().await;
    for sku in ["A", "B", "C"] {
        world.stock(sku, 5).await;
    }
    let file = "sku,name,location,quantity\nA,,main,2\nB,,main,5\nC,Cap,main,5\nD,,east,7\n";
    let (before, events) = (stock_of(&world, "default").await, world.events("").await);
    let preview = import(&world.api, "dry_run=true", file).await.expect(200);
    let changes = brief(rows(&preview["changes"]), "sku location from to name");
    assert_eq!(changes, ["A main 5 2 null", "C main 5 5 Cap", "D east null 7 null"]);
    let (_, printed) = earmark(&world, &["import", "--dry-run", sample("plain.csv").to_str().unwrap()]).await;
    assert!(printed.contains("MUG-1") && printed.contains("nothing was changed"), "{printed}");
    assert_eq!((stock_of(&world, "default").await, world.events("").await), (before, events));
    assert_eq!(world.sql.value("select count(*) from earmark.locations").await, 1);

    let answer = import(&world.api, "", file).await.expect(200);
    assert_eq!([counts(&preview), counts(&answer)], ["1 2 1"; 2]);
    let after = brief(&stock_of(&world, "default").await, "sku name on_hand");
    assert_eq!(after, ["A null 2", "B null 5", "C Cap 5", "D null 7"]);
}

#[tokio::test]
async fn a_long_dry_run_says_how_many_changes_it_leaves_out() {
    let world = World::without_workers().await;
    let (file, lines) = (tempfile::NamedTempFile::new().unwrap(), (0..10_003).map(|n| format!("item-{n},1\n")));
    std::fs::write(&file, format!("sku,quantity\n{}", lines.collect::<String>())).unwrap();
    let (_, printed) = earmark(&world, &["import", "--dry-run", file.path().to_str().unwrap()]).await;
    assert!(printed.contains("\nand 3 more\n10003 created"), "{:?}", printed.lines().last());
}

#[tokio::test]
async fn an_old_file_keeps_what_moved_since_and_a_stale_one_changes_nothing() {
    let world = World::without_workers().await;
    world.stock("A", 10).await;
    let (earlier, counted) = (now(&world.sql).await, now(&world.sql).await);
    prepare(&world.sql, &["reserve('o', 'ann', 'A', 3)", "confirm('o')", "fulfill('ship', 'o')"]).await;
    import(&world.api, &format!("as_of={counted}"), "sku,quantity\nA,9\n").await.expect(200);
    assert_eq!(world.figures("A").await, [6, 6, 0, 0, 0, 0]);

    for dry_run in [true, false] {
        let reply = import(&world.api, &format!("as_of={earlier}&dry_run={dry_run}"), "sku,quantity\n0,1\nA,1\n").await;
        assert!(reply.refused(409, "stale_count")["detail"].as_str().unwrap().contains("\"A\""));
    }
    import(&world.api, "as_of=2999-01-01T00:00:00Z", "sku,quantity\nA,1\n").await.refused(400, "invalid_request");
    assert_eq!(brief(&stock_of(&world, "default").await, "sku on_hand"), ["A 6"]);
}

#[tokio::test]
async fn a_file_sent_again_under_its_key_is_not_counted_again() {
    let world = World::without_workers().await;
    let send = async |file: &'static str| {
        Reply::to(world.api.request(Method::POST, "/v1/imports").header("idempotency-key", "monday").body(file)).await
    };
    let first = send("sku,quantity\nA,5\nB,1\n").await.expect(200);
    world.stock("A", 2).await;
    for same in ["sku,quantity\nA,5\nB,1\n", "quantity;sku\n1;B\n5;A\n"] {
        let again = send(same).await;
        assert!(again.replayed(), "{again:?}");
        assert_eq!(again.expect(200), first);
    }
    send("sku,quantity\nA,6\nB,1\n").await.refused(422, "idempotency_conflict");
    assert_eq!(world.figures("A").await[0], 7);
}

#[tokio::test]
async fn a_fault_in_the_last_of_many_rows_undoes_them_all() {
    let world = World::without_workers().await;
    world.stock("Z", 1).await;
    let as_of = now(&world.sql).await;
    world.stock("Z", 5).await;
    let file: String = (0..1200).map(|n| format!("item-{n},east,{n}\n")).collect();
    let file = format!("sku,location,quantity\n{file}");
    for dry_run in [true, false] {
        let query = format!("as_of={as_of}&dry_run={dry_run}");
        import(&world.api, &query, file.clone() + "Z,main,1000000000\n").await.refused(400, "invalid_request");
    }
    assert_eq!(brief(&stock_of(&world, "default").await, "sku on_hand"), ["Z 6"]);
    assert_eq!(counts(&import(&world.api, "", file).await.expect(200)), "1200 0 0");
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn an_export_imports_back_unchanged_in_each_format() {
    let world = World::without_workers().await;
    prepare(&world.sql, &["put_location('=east')", "put_item('never stocked')"]).await;
    let skus = ["0017", "17", "1.23E+12", "=1+1", "a,b;\"c\"", "'quoted", "手机", "Total", "sku", "4006381333931"];
    for (n, sku) in skus.map(|sku| sku.replace('\'', "''")).iter().enumerate() {
        let (put, add) = (format!("put_item('{sku}', '@{sku}', {n})"), format!("adjust('{n}', '{sku}', 1800)"));
        prepare(&world.sql, &[&put, &add, &format!("transfer('t{n}', '{sku}', 1, 'main', '=east')")]).await;
    }
    prepare(&world.sql, &["reserve('o', 'ann', '17', 9)", "count('c', '17', 2)"]).await;
    let (stock, folder) = (stock_of(&world, "default").await, tempfile::tempdir().unwrap());

    for format in ["csv", "tsv", "xlsx"] {
        let export = world.api.get(&format!("/v1/exports?format={format}")).await;
        assert_eq!(export.headers["content-disposition"], format!("attachment; filename=stock.{format}"));
        assert_eq!(counts(&import(&world.api, "", export.bytes).await.expect(200)), "0 0 21");

        let path = folder.path().join(format!("stock.{format}"));
        new_shop(&world, format).await;
        for args in [&["export", path.to_str().unwrap()][..], &["import", path.to_str().unwrap(), "--shop", format]] {
            let (succeeded, printed) = earmark(&world, args).await;
            assert!(succeeded, "{printed}");
        }
        assert_eq!(std::fs::read(path).unwrap().starts_with(b"PK"), format == "xlsx");
        assert_eq!(stock_of(&world, format).await, stock);
    }
    assert_eq!(stock_of(&world, "default").await, stock);
    assert!(!earmark(&world, &["export", "--shop", "nowhere"]).await.0);
    assert_eq!(world.api.get("/v1/exports?format=pdf").await.body["code"], json!("invalid_request"));
}

#[tokio::test]
async fn an_open_import_locks_only_the_items_that_it_changes() {
    let world = World::without_workers().await;
    world.stock("A", 5).await;
    world.stock("B", 5).await;
    world.sql.run("begin; select earmark.import_counts('{A,B}', '{5,9}')").await;
    world.reserve("o", "ann", None, "A", 2).await.expect(201);
    world.sql.run("commit").await;
    assert_eq!([world.figures("A").await, world.figures("B").await], [[5, 3, 0, 2, 0, 0], [9, 9, 0, 0, 0, 0]]);
}

#[tokio::test]
async fn one_shops_slow_uploads_keep_no_other_shop_waiting() {
    let world = World::without_workers().await;
    let other = new_shop(&world, "other").await;
    let request = world.api.request(Method::POST, "/v1/imports").build().unwrap();
    let key = request.headers()["authorization"].to_str().unwrap();
    let start =
        format!("POST /v1/imports HTTP/1.1\r\nhost: earmark\r\nauthorization: {key}\r\ncontent-length: 99\r\n\r\nsku");
    let mut uploads = Vec::new();
    for _ in 0..4 {
        let mut upload = TcpStream::connect(request.url().authority()).await.unwrap();
        upload.write_all(start.as_bytes()).await.unwrap();
        uploads.push(upload);
    }
    let is_busy = async || (world.api.get("/v1/exports").await.status == 503).then_some(());
    eventually("the shop's turn is taken", is_busy).await;
    import(&other, "", "sku,quantity\nA,1").await.expect(200);
    other.get("/v1/exports").await.expect(200);

    drop(uploads);
    world.api.get("/v1/exports").await.expect(200);
}

#[tokio::test]
async fn new_items_get_the_ledger_and_events_that_empty_ones_would() {
    let world = World::without_workers().await;
    let mut seen = Vec::new();
    for (shop, exist) in [("fresh", false), ("known", true)] {
        let api = new_shop(&world, shop).await;
        for sku in ["A", "B"].into_iter().filter(|_| exist) {
            api.put(&format!("/v1/items/{sku}"), json!({})).await.expect(201);
        }
        import(&api, "", "sku,location,quantity,low_stock_threshold\nA,east,2,1\nA,west,3,1\nB,east,0,\n")
            .await
            .expect(200);
        world.sql.run("call earmark.maintain()").await;
        let of = |columns: &str, view: &str| {
            format!("select {columns} from earmark.{view} where shop = '{shop}' order by 1, 2")
        };
        seen.push([
            world.sql.rows(&of("type, data::text, subject", "events")).await,
            world.sql.rows(&of("sku, location, kind, on_hand, available", "ledger")).await,
            stock_of(&world, shop).await,
        ]);
        assert_eq!(api.get("/v1/audit").await.expect(200)["ok"], true);
    }
    assert_eq!(seen[0][0].len(), 3);
    assert_eq!(seen[0], seen[1]);
}
