//! Which column is read for each field.

use serde_json::json;

use super::{assert_refused, import, sample, shelves, stock};
use crate::support::World;

#[tokio::test]
async fn prestashop_is_read_by_its_references_at_main() {
    let world = World::without_workers().await;
    let answer = import(&world, "", sample("prestashop-products.csv")).await.expect(200);
    assert_eq!(shelves(&world).await, ["COSY-2 main 0", "POT-1 main 14", "STR-3 main 160"]);
    assert_eq!(answer["columns"], json!({"sku": "Reference #", "name": "Name *", "quantity": "Quantity"}));
    assert_eq!(answer["new_locations"], json!([]));

    let list = "Product ID;Image;Name;Reference;Category;Price (tax excl.);Price (tax incl.);Quantity;Status\n\
                1;;Teapot;POT-1;Home;20;24;9;1";
    let combinations = "Product ID*;Attribute (Name:Type:Position)*;Supplier reference;Reference;Impact on price;\
                        Quantity;Minimal quantity;Low stock level\n2;Color:color:0;S-1;COSY-2;0;3;1;2";
    for file in [list, combinations] {
        import(&world, "", file).await.expect(200);
    }
    assert_eq!(stock(&world, "sku, on_hand, low_stock_threshold").await, ["COSY-2 3 2", "POT-1 9", "STR-3 160"]);
}

#[tokio::test]
async fn weak_headers_that_compete_are_refused_by_name() {
    let world = World::without_workers().await;
    assert_refused(&world, "Product ID,Reference,Qty\n1,A,5", &[(1, r#"("Product ID", "Reference")"#)]).await;
    assert_refused(&world, "SKU,Store,Warehouse ID,Qty\nA,x,7,5", &[(1, r#"("Store", "Warehouse ID")"#)]).await;

    import(&world, "column=sku=Reference", "Product ID,Reference,Qty\n1,A,5").await.expect(200);
    import(&world, "", "Product ID,Reference,SKU,Qty\n1,x,B,6").await.expect(200);
    import(&world, "", "Référence,Description,Product,Quantité\nC,Holds tea,Cup,7").await.expect(200);
    assert_eq!(stock(&world, "sku, name, on_hand").await, ["A 5", "B 6", "C Cup 7"]);
}

#[tokio::test]
async fn a_products_id_does_not_win_over_its_reference() {
    let world = World::without_workers().await;
    for reference in ["Product reference", "Ref"] {
        let file = format!("Product ID;{reference};Name;Quantity\n1;POT-1;Teapot;14");
        assert_refused(&world, file, &[(1, reference)]).await;
    }
}
