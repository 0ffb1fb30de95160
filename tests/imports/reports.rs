//! An import says what it read.

use serde_json::json;

use super::{assert_lines, import, import_by_command, sample};
use crate::support::World;

#[tokio::test]
async fn a_dry_run_an_import_and_its_replay_all_say_what_was_read() {
    let world = World::without_workers().await;
    let columns = json!({
        "sku": "SKU", "name": "Title", "location": "Location", "quantity": "On hand (current)",
        "new_quantity": "On hand (new)"
    });
    for query in ["dry_run=true", "", ""] {
        let answer = import(&world, query, sample("shopify-inventory.csv")).await.expect(200);
        let said = ["encoding", "columns", "new_locations", "notes"].map(|field| &answer[field]);
        assert_eq!(said, [&json!("UTF-8"), &columns, &json!(["Depot"]), &json!([])]);
    }
}

#[tokio::test]
async fn the_command_prints_what_was_read_and_every_error() {
    let world = World::without_workers().await;
    let (succeeded, printed) = import_by_command(&world, "SKU,Site,In stock?,Stock\nA,east,0,-1\nB,east,1,2").await;
    for words in ["UTF-8", "quantity from \"Stock\"", "new location: east", "line 2: oversold"] {
        assert!(succeeded && printed.contains(words), "{words}: {printed}");
    }
    let (succeeded, printed) = import_by_command(&world, "sku,qty\na,1\nb,1").await;
    assert!(!succeeded && printed.contains("line 2: ") && printed.contains("\nline 3: "), "{printed}");
}

#[tokio::test]
async fn long_lists_are_cut_and_counted() {
    let world = World::without_workers().await;
    let rows = |row: &str| (0..1_200).map(|n| row.replace('#', &n.to_string())).collect::<String>();
    let file = format!("SKU,In stock?,Stock\n{}{}", rows(",1,\n"), rows("a#,0,-1\n"));
    let answer = import(&world, "", file.clone()).await.expect(200);
    for (list, count) in [("skipped", "skipped_count"), ("notes", "note_count")] {
        assert_eq!((answer[list].as_array().unwrap().len(), &answer[count]), (1_000, &json!(1_200)));
    }
    assert!(import_by_command(&world, file).await.1.contains("1200 skipped"));

    let problem = import(&world, "", format!("sku,qty\n{}", rows("A#,1\n"))).await.refused(422, "invalid_file");
    let mut expected: Vec<_> = (2..1_002).map(|line| (line, "only in case")).collect();
    expected.push((1_002, "from this line on: 200"));
    assert_lines(&problem["errors"], &expected);
}
