//! A long import reaches the database in parts, and is still one import.

use super::{assert_lines, import, shelves};
use crate::support::World;
use crate::support::internals::{clock, filler, stored};

async fn stage(world: &World, rows: &str) -> String {
    world.sql.call(&format!("stage_counts({rows})")).await["data"]["part"].as_str().unwrap().to_owned()
}

async fn parts_left(world: &World) -> i64 {
    stored::count(&world.sql, stored::IMPORT_PARTS).await
}

#[tokio::test]
async fn a_fault_in_any_part_refuses_all_and_leaves_nothing_behind() {
    let world = World::without_workers().await;
    world.stock("MUG", 1).await;
    let rows: String = (0..10_001).map(|n| format!("item-{n},1\n")).collect();
    let problem = import(&world, "", format!("sku,qty\n\nmug,1\n{rows}ITEM-0,1")).await.refused(422, "invalid_file");
    assert_lines(&problem["errors"], &[(3, "\"MUG\""), (10_005, "\"item-0\"")]);
    assert_eq!(shelves(&world).await, ["MUG main 1"]);
    assert_eq!(parts_left(&world).await, 0);
}

#[tokio::test]
async fn rows_mean_the_same_however_they_are_split() {
    let world = World::without_workers().await;
    let parts = [stage(&world, "'{A}', '{1}'").await, stage(&world, "'{B}', '{2}', '{east}', '{Cap}'").await].join(",");
    assert!(shelves(&world).await.is_empty());
    let in_parts = format!("import_counts('{{C}}', '{{3}}', key => 'k', parts => '{{{parts}}}')");
    assert_eq!(world.sql.call(&in_parts).await["outcome"], "ok");
    assert_eq!(shelves(&world).await, ["A main 1", "B east 2", "C main 3"]);

    let whole = "import_counts('{A,B,C}', '{1,2,3}', '{main,east}', '{NULL,Cap}', key => 'k')";
    assert_eq!(world.sql.call(whole).await["outcome"], "replayed");
    assert_eq!(world.sql.call(&in_parts).await["outcome"], "invalid_request");
}

#[tokio::test]
async fn parts_that_nobody_takes_are_limited_and_expire() {
    let world = World::without_workers().await;
    stage(&world, "'{A}', '{1}'").await;
    world.sql.run(&filler::import_parts_of_size(9_999_999)).await;
    stage(&world, "'{A}', '{1}'").await;
    assert_eq!(world.sql.call("stage_counts('{A}', '{1}')").await["outcome"], "busy");

    clock::age(&world.sql, clock::IMPORT_PARTS, "1 hour").await;
    stage(&world, "'{A}', '{1}'").await;
    assert_eq!(parts_left(&world).await, 1);
}
