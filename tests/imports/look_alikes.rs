//! Another spelling of a name does not make a second item or location.

use super::{assert_refused, import, prepare, shelves};
use crate::support::World;

#[tokio::test]
async fn a_location_in_another_case_is_refused_until_it_is_made_on_purpose() {
    let world = World::without_workers().await;
    import(&world, "", "sku,location,qty\nLAMP-1,main,5").await.expect(200);
    for sku in ["LAMP-1", "NEW"] {
        assert_refused(&world, format!("sku,location,qty\n{sku},Main,5"), &[(2, r#"from "main" only"#)]).await;
    }
    prepare(&world, &["put_location('Main')"]).await;
    import(&world, "", "sku,location,qty\nLAMP-1,Main,2").await.expect(200);
    assert_eq!(shelves(&world).await, ["LAMP-1 Main 2", "LAMP-1 main 5"]);
}

#[tokio::test]
async fn a_first_file_may_spell_main_its_own_way_and_later_ones_keep_to_it() {
    let world = World::without_workers().await;
    for units in [5, 6] {
        import(&world, "", format!("sku,location,qty\nLAMP-1,Main,{units}")).await.expect(200);
    }
    assert_refused(&world, "sku,location,qty\nLAMP-1,main,6", &[(2, r#"from "Main" only"#)]).await;

    prepare(&world, &["put_item('never stocked')"]).await;
    import(&world, "", world.api.get("/v1/exports").await.bytes).await.expect(200);
    assert_eq!(shelves(&world).await, ["LAMP-1 Main 6", "never stocked main 0"]);
    import(&world, "", "sku,qty\nZ,0").await.expect(200);
    assert_refused(&world, "sku,qty\nZ,3", &[(2, r#"from "Main" only"#)]).await;
}

#[tokio::test]
async fn a_sku_in_another_case_width_or_form_is_refused_until_it_is_made_on_purpose() {
    let world = World::without_workers().await;
    let pairs = [
        ("LAMP-1", "lamp-1"),
        ("MUG-2", "ＭＵＧ－２"),
        ("ÖL", "öl"),
        ("CAFÉ", "CAFE\u{301}"),
        ("СТОЛ", "стол"),
        ("ΦΩΣ", "φως"),
        ("ŁØÆ", "łøæ"),
        ("カップ", "ｶｯﾌﾟ"),
    ];
    let file = |skus: &[&str]| format!("sku,qty\n{},1", skus.join(",1\n"));
    import(&world, "", file(&pairs.map(|pair| pair.0))).await.expect(200);
    let expected: Vec<_> = (2..).zip(pairs.map(|pair| pair.0)).collect();
    assert_refused(&world, file(&pairs.map(|pair| pair.1)), &expected).await;
    assert_eq!(world.sql.call("import_counts('{lamp-1}', '{1}')").await["outcome"], "invalid_file");

    prepare(&world, &["put_item('lamp-1')"]).await;
    let answer = import(&world, "", file(&["lamp-1", "LAMP-1", "OL", "CAFE", "LAMP1"])).await.expect(200);
    assert_eq!(answer["created"], 3);
}

#[tokio::test]
async fn two_spellings_in_one_file_are_refused_unless_earmark_exported_them() {
    let world = World::without_workers().await;
    let rows = "sku,location,qty\nmug,east,1\nMUG,east,1\nCAP,East,1";
    assert_refused(&world, rows, &[(3, r#"from "mug" only"#), (4, r#"from "east" only"#)]).await;

    let export_of_0_1_0 = "\u{FEFF}sku,name,location,on_hand,available,in_sales,held,committed,shortfall,\
                           low_stock_threshold\r\nMUG,,East,1,1,0,0,0,0,\r\nmug,,east,2,2,0,0,0,0,\r\n";
    import(&world, "", export_of_0_1_0).await.expect(200);
    assert_eq!(shelves(&world).await, ["MUG East 1", "mug east 2"]);
}
