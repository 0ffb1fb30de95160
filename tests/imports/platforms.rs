//! What WooCommerce and Shopify export.

use serde_json::json;

use super::{assert_lines, assert_refused, import, sample, shelves, stock};
use crate::support::World;

#[tokio::test]
async fn an_oversold_row_stops_the_selling() {
    let world = World::without_workers().await;
    world.stock("A", 5).await;
    let answer = import(&world, "", "SKU,In stock?,Stock\nA,backorder,'-3").await.expect(200);
    assert_eq!(shelves(&world).await, ["A main 0"]);
    assert_lines(&answer["notes"], &[(2, "counted as 0")]);
    assert_eq!(answer["skipped"], json!([]));
    assert_refused(&world, "sku,qty\nA,-3", &[(2, "negative")]).await;
}

#[tokio::test]
async fn woocommerce_is_read_in_french_german_and_spanish() {
    let world = World::without_workers().await;
    import(&world, "", sample("woocommerce-french.csv")).await.expect(200);
    for (sku, header) in [
        ("DE-1", "Artikelnummer,Name,Vorrätig?,Bestand,Geringe Lagermenge"),
        ("DE-2", "Artikelnummer,Name,Vorrätig?,Lager,Menge für geringen Bestand"),
        ("ES-1", "SKU,Nombre,¿En inventario?,Inventario,Cantidad de bajo inventario"),
        ("ES-2", "SKU,Nombre,¿Existencias?,Inventario,Cantidad de bajo inventario"),
    ] {
        import(&world, "", format!("{header}\n{sku},Bowl,0,-2,3")).await.expect(200);
    }
    let expected = ["BOL-1 4 2", "BOL-2 0", "DE-1 0 3", "DE-2 0 3", "ES-1 0 3", "ES-2 0 3"];
    assert_eq!(stock(&world, "sku, on_hand, low_stock_threshold").await, expected);
}

#[tokio::test]
async fn shopify_may_have_a_column_for_each_location() {
    let world = World::without_workers().await;
    let answer = import(&world, "", sample("shopify-location-columns.csv")).await.expect(200);
    assert_eq!(answer["new_locations"], json!(["Harbour Store", "North Depot"]));
    assert_eq!(answer["skipped"][0]["line"], 3);
    assert_lines(&answer["notes"], &[(1, "available")]);

    // These locations have names that are also headers.
    import(&world, "", "Handle,Title,SKU,HS Code,COO,Stock,Warehouse,Total\nhat,Hat,HAT,6505,DE,-1,2,1")
        .await
        .expect(200);
    assert_refused(&world, "Handle,SKU,COO,Stock,Seen\nhat,HAT,DE,1,yes", &[(2, r#"under "Seen""#)]).await;
    let expected = [
        "HAT Hat Stock 0",
        "HAT Hat Warehouse 2",
        "SCARF-B Scarf North Depot 12",
        "SCARF-R Scarf Harbour Store 4",
        "SCARF-R Scarf North Depot 30",
    ];
    assert_eq!(stock(&world, "sku, name, location, on_hand").await, expected);
    let available_only = "Handle,SKU,HS Code,COO,Location,Available\nhat,HAT,,,Stock,2";
    assert_refused(&world, available_only, &[(1, "no quantity column")]).await;
}

#[tokio::test]
async fn shopifys_later_variants_take_the_title_of_their_product() {
    let world = World::without_workers().await;
    let file = "Handle,Title,Variant SKU,Variant Inventory Qty\n\
                cap,,CAP-L,1\nrun,Runner,,\nrun,,RUN-43,6\ncap,Cap,CAP-S,2\nbag,,BAG,3";
    import(&world, "", file).await.expect(200);
    assert_eq!(stock(&world, "sku, name").await, ["BAG", "CAP-L Cap", "CAP-S Cap", "RUN-43 Runner"]);
}
