use super::*;

#[test]
fn a_named_encoding_is_used_and_a_byte_order_mark_overrides_it() {
    let options = Options { encoding: Some("cp936".into()), ..Options::default() };
    let text = "sku;qty\nT恤;1";
    let marked = format!("\u{FEFF}{text}");
    for (bytes, encoding) in [(encoding_rs::GBK.encode(text).0, "GBK"), (marked.as_bytes().into(), "UTF-8")] {
        let file = accepted_with(bytes, &options);
        assert_eq!((counts(&file), file.encoding), (vec![("T恤", 1)], Some(encoding)));
    }
}

#[test]
fn a_line_in_another_encoding_is_pointed_at() {
    let bytes = ["\u{FEFF}sku,qty\rKäse,1\rÖl,2\r".as_bytes(), b"M\xFCsli,3"].concat();
    assert_refused(bytes, &[(4, "not valid UTF-8")]);
}

#[test]
fn utf16_cut_short_is_refused() {
    let bytes = utf16("\u{FEFF}sku,qty\nA,12", u16::to_le_bytes);
    assert_refused(&bytes[..bytes.len() - 1], &[(2, "UTF-16LE")]);
}

#[test]
fn an_unknown_encoding_is_refused() {
    let options = Options { encoding: Some("ansi".into()), ..Options::default() };
    assert_refused_with("sku,qty", &options, &[(1, "\"ansi\" is unknown")]);
}
