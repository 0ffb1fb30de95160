//! The same units are not counted at a second location.

use serde_json::json;

use super::{assert_lines, assert_refused, import, prepare, sample, shelves};
use crate::support::World;

#[tokio::test]
async fn shopifys_inventory_does_not_double_its_products() {
    let world = World::without_workers().await;
    import(&world, "", "Handle,Variant SKU,Variant Inventory Qty\nrunner,RUN-42,10\nrunner,RUN-43,4").await.expect(200);
    let expected = [(2, r#"10 units at "main""#), (3, r#"make "Depot" first"#)];
    assert_refused(&world, sample("shopify-inventory.csv"), &expected).await;
    assert_eq!(world.sql.value("select count(*) from earmark.locations").await, 1);

    let refused = world.sql.call("import_counts('{X,RUN-42}', '{1,10}', '{Depot,Depot}')").await;
    assert_eq!(refused["outcome"], "invalid_file");
    assert_lines(&refused["data"]["errors"], &[(2, r#"10 units at "main""#)]);
}

#[tokio::test]
async fn each_way_out_of_a_new_location_works() {
    let world = World::without_workers().await;
    import(&world, "", "sku,qty\nA,5\nB,5\nC,5").await.expect(200);
    let row = |sku: &str, location: &str| format!("sku,location,qty\n{sku},{location},5\n");
    for (sku, location) in [("A", "east"), ("B", "west"), ("C", "north")] {
        assert_refused(&world, row(sku, location), &[(2, "transfer")]).await;
    }

    let answer = import(&world, "", row("A", "east") + "A,main,0").await.expect(200);
    assert_eq!([&answer["new_locations"], &answer["notes"]], [&json!(["east"]), &json!([])]);
    prepare(&world, &["put_location('west')", "transfer('van', 'B', 5, 'main', 'west')", "put_location('north')"])
        .await;
    assert_eq!(import(&world, "", row("B", "west")).await.expect(200)["unchanged"], 1);
    let answer = import(&world, "", row("C", "north")).await.expect(200);
    assert_lines(&answer["notes"], &[(2, r#"5 units at "main""#)]);
    assert_eq!(shelves(&world).await, ["A east 5", "A main 0", "B main 0", "B west 5", "C main 5", "C north 5"]);
}

#[tokio::test]
async fn a_row_without_a_location_is_refused_where_the_units_lie_elsewhere() {
    let world = World::without_workers().await;
    import(&world, "", "sku,location,qty\nA,depot,5\nB,depot,5\nB,main,1\nC,depot,5\nC,main,0").await.expect(200);
    let expected = [(2, r#"5 units at "depot""#), (4, "name the location")];
    assert_refused(&world, "sku,qty\nA,5\nB,2\nC,0\nNEW,1", &expected).await;
    assert_refused(&world, "sku,location,qty\nA,,5", &[(2, "names no location")]).await;
    assert_eq!(world.sql.call("import_counts('{A}', '{5}')").await["outcome"], "invalid_file");

    import(&world, "location=depot", "sku,qty\nA,4").await.expect(200);
    import(&world, "", "sku,location,qty\nB,,2\nC,,5\nC,depot,0").await.expect(200);
    import(&world, "location=main", "sku,qty\nA,1").await.expect(200);
    assert_eq!(shelves(&world).await, ["A depot 4", "A main 1", "B depot 5", "B main 2", "C depot 0", "C main 5"]);
}

#[tokio::test]
async fn units_that_return_to_a_location_at_zero_get_a_note() {
    let world = World::without_workers().await;
    for file in ["sku,qty\nA,5", "sku,location,qty\nA,Depot,5\nA,main,0"] {
        import(&world, "", file).await.expect(200);
    }
    let answer = import(&world, "", "sku,location,qty\nA,main,5").await.expect(200);
    assert_lines(&answer["notes"], &[(2, r#"5 units at "Depot""#)]);
}
