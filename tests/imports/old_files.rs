//! A file from before a shipment does not bring the units back.

use super::{assert_lines, assert_refused, import, import_by_command, prepare, shelves, stock};
use crate::support::internals::clock;
use crate::support::{World, eventually};

async fn ship(world: &World, order: &str, sku: &str, units: i64) {
    let (reserve, confirm) = (format!("reserve('{order}', 'ann', '{sku}', {units})"), format!("confirm('{order}')"));
    prepare(world, &[&reserve, &confirm, &format!("fulfill('{order}', '{order}')")]).await;
}

async fn export(world: &World) -> String {
    String::from_utf8(world.api.get("/v1/exports").await.bytes.to_vec()).unwrap()
}

async fn now(world: &World) -> String {
    world.sql.value("select clock_timestamp()").await.as_str().unwrap().replace('+', "%2B")
}

#[tokio::test]
async fn an_unedited_export_changes_nothing_in_any_format() {
    let world = World::without_workers().await;
    world.stock("A", 10).await;
    world.stock("B", 10).await;
    let earlier = now(&world).await;
    let mut exports = Vec::new();
    for format in ["csv", "tsv", "xlsx"] {
        exports.push(world.api.get(&format!("/v1/exports?format={format}")).await.bytes);
    }
    ship(&world, "o", "A", 10).await;
    prepare(&world, &["count('recount', 'B', 4)"]).await;
    for query in ["dry_run=true", "", &format!("as_of={earlier}")] {
        for file in &exports {
            let answer = import(&world, query, file.clone()).await.expect(200);
            assert_eq!(shelves(&world).await, ["A main 0", "B main 4"]);
            assert_eq!(answer["unchanged"], 2);
            assert_lines(&answer["notes"], &[(2, "stays at 0"), (3, "stays at 4")]);
        }
    }
    // Such a row is no count, so it makes no earlier one stale.
    import(&world, &format!("as_of={earlier}"), "sku,qty\nA,12").await.expect(200);
    assert_eq!(world.figures("A").await[0], 2);

    import(&world, "column=exported_at=", exports.remove(0)).await.expect(200);
    assert_eq!(shelves(&world).await, ["A main 10", "B main 10"]);
}

#[tokio::test]
async fn an_edited_row_is_a_count_of_now_or_of_as_of() {
    let world = World::without_workers().await;
    for sku in ["A", "B", "C"] {
        world.stock(sku, 10).await;
    }
    let (file, counted) = (export(&world).await, now(&world).await);
    for sku in ["A", "B", "C"] {
        ship(&world, sku, sku, 3).await;
    }
    import(&world, "", file.replace("A,,main,10", "A,,main,20").replace("C,,main", "C,Cap,main")).await.expect(200);
    import(&world, &format!("as_of={counted}"), file.replace("B,,main,10", "B,,main,20")).await.expect(200);
    assert_eq!(stock(&world, "sku, name, on_hand").await, ["A 20", "B 17", "C Cap 7"]);
    assert_refused(&world, "sku,on_hand,exported_at\nA,10,29/12/2026 18:00", &[(2, "exported_at")]).await;
}

#[tokio::test]
async fn a_shipment_that_commits_after_the_export_is_not_taken_for_an_edit() {
    let world = World::without_workers().await;
    world.stock("A", 10).await;
    prepare(&world, &["reserve('o', 'ann', 'A', 10)", "confirm('o')"]).await;
    world.sql.run("begin; select earmark.fulfill('ship', 'o')").await;
    let file = export(&world).await;
    world.sql.run("commit").await;
    import(&world, "", file).await.expect(200);
    assert_eq!(shelves(&world).await, ["A main 0"]);
}

#[tokio::test]
async fn psql_exports_and_imports_by_the_same_rule() {
    let world = World::without_workers().await;
    world.stock("A", 10).await;
    let row = world.sql.call("export_stock()").await;
    ship(&world, "o", "A", 10).await;
    let time = row["exported_at"].as_str().unwrap();
    prepare(&world, &[&format!("import_counts('{{A}}', '{{{}}}', exported_at => '{{{time}}}')", row["on_hand"])]).await;
    assert_eq!(shelves(&world).await, ["A main 0"]);
}

#[tokio::test]
async fn the_latest_import_sent_again_without_a_key_is_a_replay() {
    let world = World::without_workers().await;
    let file = "sku,qty\nA,10\nB,1";
    import(&world, "", file).await.expect(200);
    ship(&world, "o", "A", 10).await;
    // Neither of these is applied, so neither becomes the latest.
    import(&world, "dry_run=true", "sku,qty\nA,3").await.expect(200);
    import(&world, "", "sku,qty\na,3").await;

    for same in [file, "Qty;SKU;Location\n1;B;main\n10;A;main"] {
        let again = import(&world, "", same).await;
        assert!(again.replayed() && again.body["created"] == 2, "{again:?}");
    }
    let preview = import(&world, "dry_run=true", file).await;
    assert!(preview.replayed() && preview.body["unchanged"] == 2, "{preview:?}");
    assert_eq!(world.sql.call("import_counts('{A,B}', '{10,1}')").await["outcome"], "replayed");
    assert!(import_by_command(&world, file).await.1.contains("--key"));
    assert_eq!(shelves(&world).await, ["A main 0", "B main 1"]);
}

#[tokio::test]
async fn a_key_another_time_another_import_or_an_hour_makes_it_a_new_count() {
    let world = World::without_workers().await;
    let call = async |more: &str| {
        prepare(&world, &[&format!("import_counts('{{A}}', '{{10}}'{more})")]).await;
        assert_eq!(world.figures("A").await[0], 10);
        world.stock("A", -1).await;
    };
    call("").await;
    call(", key => 'k'").await;
    assert_eq!(world.sql.call("import_counts('{A}', '{10}')").await["outcome"], "replayed");
    call(", as_of => clock_timestamp()").await;
    call("").await;
    prepare(&world, &["import_counts('{B}', '{1}')"]).await;
    call("").await;
    clock::age(&world.sql, clock::LAST_IMPORTS, "1 hour").await;
    call("").await;
}

#[tokio::test]
async fn a_retry_waits_for_the_import_that_is_still_running() {
    let world = World::without_workers().await;
    let (retry, watcher) = (world.database.session().await, world.database.session().await);
    world.sql.run("begin; select earmark.import_counts('{A}', '{10}'); select earmark.adjust('k', 'A', -10)").await;
    let commit = async {
        eventually("the retry waits", async || watcher.sees_a_lock_wait().await.then_some(())).await;
        world.sql.run("commit").await;
    };
    let (answer, ()) = tokio::join!(retry.call("import_counts('{A}', '{10}')"), commit);
    assert_eq!(answer["outcome"], "replayed");
    assert_eq!(shelves(&world).await, ["A main 0"]);
}
