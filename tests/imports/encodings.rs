//! Text files that are not in UTF-8.

use encoding_rs::{BIG5, EUC_KR, Encoding, GBK, SHIFT_JIS, UTF_8, WINDOWS_1251, WINDOWS_1252};

use super::{assert_lines, assert_refused, import, sample, shelves};
use crate::support::World;

#[tokio::test]
async fn a_legacy_encoding_is_detected_and_named() {
    let world = World::without_workers().await;
    for (encoding, sku) in [
        (WINDOWS_1251, "Кружка белая"),
        (SHIFT_JIS, "マグカップ"),
        (EUC_KR, "무선 이어폰"),
        (BIG5, "無線藍牙耳機"),
        (GBK, "无线蓝牙耳机"),
        (WINDOWS_1252, "crème brûlée"),
        (UTF_8, "СТОЛ"),
    ] {
        let file = encoding.encode(&format!("sku,quantity\n{sku},5\n")).0.into_owned();
        let answer = import(&world, "dry_run=true", file).await.expect(200);
        assert_eq!([&answer["changes"][0]["sku"], &answer["encoding"]], [sku, encoding.name()]);
    }
    for (name, encoding) in [("excel-gbk.csv", "GBK"), ("excel-semicolons.csv", "windows-1252")] {
        assert_eq!(import(&world, "", sample(name)).await.expect(200)["encoding"], encoding);
    }
}

#[tokio::test]
async fn a_word_too_short_to_detect_is_shown_as_it_was_read() {
    let world = World::without_workers().await;
    let file = WINDOWS_1251.encode("sku,quantity\nСТОЛ,5\n").0.into_owned();
    let answer = import(&world, "dry_run=true", file.clone()).await.expect(200);
    let encoding = Encoding::for_label(answer["encoding"].as_str().unwrap().as_bytes()).unwrap();
    assert_ne!(encoding, GBK);
    assert_lines(&answer["notes"], &[(2, &encoding.decode(&WINDOWS_1251.encode("СТОЛ").0).0)]);

    assert_lines(&import(&world, "encoding=windows-1251", file).await.expect(200)["notes"], &[]);
    assert_eq!(shelves(&world).await, ["СТОЛ main 5"]);
}

#[tokio::test]
async fn utf16_without_a_byte_order_mark_has_to_be_named() {
    let world = World::without_workers().await;
    let file: Vec<u8> = "sku,qty\nÖL,5".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_refused(&world, &file, &[(1, "utf-16le")]).await;
    assert_eq!(import(&world, "encoding=utf-16le", file).await.expect(200)["encoding"], "UTF-16LE");
    assert_eq!(shelves(&world).await, ["ÖL main 5"]);
}

#[tokio::test]
async fn a_header_that_is_misread_is_refused_with_the_encoding() {
    let world = World::without_workers().await;
    let file = encoding_rs::GBK.encode("货号,库存\nA,5").0.into_owned();
    let problem = import(&world, "", file.clone()).await.refused(422, "invalid_file");
    assert!(problem["detail"].as_str().unwrap().contains("set the `encoding` option"), "{problem}");
    import(&world, "encoding=gbk", file).await.expect(200);
}
