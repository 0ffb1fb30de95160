//! Files in the shapes that shop platforms export.

use super::*;

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/files/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn every_sample_reads_as_expected() {
    let expected: serde_json::Value = serde_json::from_slice(&sample("expected.json")).unwrap();
    for (name, expected) in expected.as_object().unwrap() {
        if let Some(lines) = expected["refused_lines"].as_array() {
            let line = |line: &serde_json::Value| (line.as_u64().unwrap() as u32, "");
            assert_refused(sample(name), &lines.iter().map(line).collect::<Vec<_>>());
            continue;
        }
        let file = accepted(sample(name));
        for (sku, on_hand) in expected["on_hand"].as_object().unwrap() {
            let rows = file.rows.iter().filter(|row| row.sku == *sku);
            let total = rows.map(|row| row.on_hand).reduce(|a, b| a + b);
            assert_eq!(total, on_hand.as_i64(), "{sku} in {name}");
        }
    }
}

#[test]
fn woocommerce_gives_names_and_thresholds_and_skips_unmanaged_stock() {
    let file = accepted(sample("woocommerce.csv"));
    let expected = Row {
        line: 3,
        sku: "TEE-S",
        name: Some("Tee, small"),
        on_hand: 7,
        low_stock_threshold: Some(2),
        ..Row::default()
    };
    assert_eq!(file.rows.get(0), expected);
    assert_eq!(skipped_lines(&file), [2, 4]);
}

#[test]
fn an_oversold_item_counts_as_0_in_a_platform_export_and_refused_elsewhere() {
    for file in [
        "SKU,In stock?,Stock\nA,backorder,'-3\n'-B,1,4",
        "ID,Type,SKU,Op voorraad?,Voorraad\n1,simple,A,0,'-3\n2,simple,'-B,1,4",
        "Handle,Variant SKU,Variant Inventory Qty\na,A,-3\nb,-B,4",
    ] {
        let file = accepted(file);
        assert_eq!(counts(&file), [("A", 0), ("-B", 4)]);
        assert_eq!(file.notes.first[0].line, 2);
    }
    assert_refused("sku,qty\nA,-3", &[(2, "negative")]);
}

#[test]
fn magento_products_are_counted_by_qty_alone() {
    let file = accepted(
        "sku,store_view_code,name,description,out_of_stock_qty,qty,max_cart_qty,is_in_stock\n\
         BAG,,Bag,\"<p class=\"\"a\"\">One\nTwo</p>\",0.0000,100.0000,10000.0000,1\n\
         BAG,de,Tasche,,,,,\n",
    );
    assert_eq!(counts(&file), [("BAG", 100)]);
    assert_eq!(skipped_lines(&file), [4]);
}

#[test]
fn shopify_products_skip_image_rows() {
    let file = accepted(
        "Handle,Title,Variant SKU,Variant Grams,Variant Inventory Qty,Image Src\n\
         run,Runner,'0042,300,5,a.jpg\nrun,,'43,310,6,\nrun,,,,,b.jpg\n",
    );
    assert_eq!(counts(&file), [("0042", 5), ("43", 6)]);
    assert_eq!(skipped_lines(&file), [4]);
}

#[test]
fn shopify_inventory_is_counted_on_hand_and_by_location() {
    let file = accepted(sample("shopify-inventory.csv"));
    assert!(file.rows.iter().all(|row| row.location == Some("Depot")));
    assert_eq!(skipped_lines(&file), [4]);
    let older = accepted("Handle,SKU,Location,Committed,Available,On hand\na,A,Depot,1,9,10");
    assert_eq!(counts(&older), [("A", 10)]);
}
