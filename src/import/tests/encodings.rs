use encoding_rs::{BIG5, EUC_KR, GBK, SHIFT_JIS, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252};

use super::*;

fn file_in(encoding: &'static encoding_rs::Encoding, sku: &str) -> Vec<u8> {
    encoding.encode(&format!("sku;qty\n{sku};1\n")).0.into_owned()
}

#[test]
fn one_word_is_enough_to_tell_windows_1252_from_gbk() {
    let western = [
        "Größe",
        "Käse",
        "ÖL-2",
        "Café",
        "crème brûlée",
        "Piña",
        "Ø12",
        "50 €",
        "Mug™",
        "Smørrebrød",
        "pão",
        "½ l",
        "Maß",
        "Men’s",
        "20°",
        "Müsli",
        "ÄÖÜ",
        "Açúcar",
        "più",
        "£5",
        "Blå",
    ];
    let chinese = [
        "杯子",
        "手机-01",
        "红",
        "无线蓝牙耳机",
        "白色L",
        "苹果",
        "毛巾",
        "茶叶",
        "笔记本",
        "袜子",
        "雨伞",
        "男装",
        "牛奶",
    ];
    let cases = (western.map(|sku| (WINDOWS_1252, sku)).into_iter()).chain(chinese.map(|sku| (GBK, sku)));
    let misread: Vec<_> = cases
        .map(|(encoding, sku)| (sku, read(&file_in(encoding, sku), &Options::default())))
        .filter(|(sku, file)| !file.as_ref().is_ok_and(|file| file.rows[0].sku == *sku))
        .collect();
    assert_eq!(misread, []);
}

#[test]
fn other_legacy_encodings_must_be_named() {
    for (encoding, sku) in [
        (WINDOWS_1251, "Кружка белая"),
        (WINDOWS_1250, "Łyżka stołowa"),
        (SHIFT_JIS, "マグカップ"),
        (EUC_KR, "무선 이어폰"),
        (BIG5, "無線藍牙耳機"),
    ] {
        let bytes = file_in(encoding, sku);
        assert_refused(&bytes, &[(1, encoding.name())]);
        let options = Options { encoding: Some(encoding.name().into()), ..Options::default() };
        assert_eq!(counts(&accepted_with(&bytes, &options)), [(sku, 1)]);
    }
}

#[test]
fn a_line_in_another_encoding_is_pointed_at() {
    let bytes = ["sku,qty\rKäse,1\rÖl,2\r".as_bytes(), b"M\xFCsli,3"].concat();
    assert_refused(bytes, &[(4, "not valid UTF-8")]);
}

#[test]
fn utf16_cut_short_is_refused() {
    let bytes = utf16("sku,qty\nA,12", u16::to_le_bytes);
    assert_refused(&bytes[..bytes.len() - 1], &[(2, "UTF-16LE")]);
}

#[test]
fn an_unknown_encoding_is_refused() {
    let options = Options { encoding: Some("ansi".into()), ..Options::default() };
    assert_refused_with("sku,qty", &options, &[(1, "\"ansi\" is unknown")]);
}

#[test]
fn bytes_that_fit_two_encodings_are_refused() {
    assert_refused(file_in(GBK, "T恤"), &[(1, "GBK or windows-1252")]);
    assert_refused(file_in(GBK, "键盘"), &[(1, "GBK or EUC-KR")]);
}
