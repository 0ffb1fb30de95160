use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::workbooks::{SHEET_PART, edit_part};
use super::*;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..ProptestConfig::default() }
}

const AWKWARD: &[&str] = &[
    "'", "\"", "=", "+", "-", "@", "＝", ";", ",", "|", " ", "\u{A0}", "\u{FEFF}", "\u{200B}", "\u{FFFF}", "0", "17",
    "1.23E+12", "Total", "sku", "#N/A", "=\"1\"", "_x0041_", "_x005F", "&amp;", "<", "MAR", "true", "库存", "😀", "a",
];

/// Any legal SKU, name or location, mostly made of the pieces that cause trouble.
fn legal_text() -> impl Strategy<Value = String> {
    prop_oneof![
        8 => vec(select(AWKWARD), 1..5).prop_map(|pieces| pieces.concat()),
        1 => "\\PC{1,20}",
        1 => "=[a;=é]{254}",
    ]
    .prop_map(|text| text.trim_matches(' ').to_owned())
    .prop_filter("empty", |text| !text.is_empty())
}

fn stock() -> impl Strategy<Value = Vec<ExportRow>> {
    let quantity = || prop_oneof![0..100_i64, 0..=1_000_000_000_i64];
    let locations = btree_map(legal_text(), quantity(), 1..3);
    let item = (option::of(legal_text()), option::of(quantity()), locations);
    btree_map(legal_text(), item, 0..20).prop_map(|items| {
        let mut rows = Vec::new();
        for (sku, (name, low_stock_threshold, locations)) in items {
            rows.extend(locations.into_iter().map(|(location, on_hand)| ExportRow {
                sku: sku.clone(),
                name: name.clone(),
                location,
                on_hand,
                low_stock_threshold,
                exported_at: "2027-03-01T08:00:00.123456Z".parse().unwrap(),
                ..ExportRow::default()
            }));
        }
        rows
    })
}

#[derive(Debug, Clone)]
struct Dialect {
    separator: &'static str,
    line_end: &'static str,
    encoding: &'static str,
    preamble: &'static [&'static str],
    padding: &'static str,
    group_mark: &'static str,
    quote_all: bool,
    first_column: usize,
}

const PREAMBLES: &[&[&str]] = &[&[], &["", " "], &["Stock; March, 2026", "", "By\tshop"]];

prop_compose! {
    fn dialect()(
        separator in select(&[",", ";", "\t", "|", "，"][..]),
        line_end in select(&["\n", "\r\n", "\r"][..]),
        encoding in select(&["utf-8", "utf-8 bom", "le bom", "be bom", "gbk"][..]),
        preamble in select(PREAMBLES),
        padding in select(&["", " ", "\u{3000}"][..]),
        group_mark in select(&["", ",", ".", " ", "'"][..]),
        quote_all: bool,
        first_column in 0..3_usize,
    ) -> Dialect {
        Dialect { separator, line_end, encoding, preamble, padding, group_mark, quote_all, first_column }
    }
}

impl Dialect {
    fn line(&self, mut cells: [&str; 3]) -> String {
        cells.rotate_left(self.first_column);
        let write = |cell: &str| {
            let needs_quotes = cell.contains(self.separator) || cell.contains(['"', '\n']);
            let cell = match self.quote_all || needs_quotes {
                true => format!("\"{}\"", cell.replace('"', "\"\"")),
                false => cell.to_owned(),
            };
            format!("{0}{cell}{0}", self.padding)
        };
        cells.map(write).join(self.separator).replace('\n', self.line_end) + self.line_end
    }

    fn number(&self, number: i64) -> String {
        let mut written = number.to_string();
        for position in (1..written.len()).rev().skip(2).step_by(3) {
            written.insert_str(position, self.group_mark);
        }
        written + if self.group_mark == "." { ",00" } else { ".00" }
    }

    fn encode(&self, text: &str) -> Vec<u8> {
        let (encoding, text) = match self.encoding.strip_suffix(" bom") {
            Some(encoding) => (encoding, format!("\u{FEFF}{text}")),
            None => (self.encoding, text.to_owned()),
        };
        match encoding {
            "le" => utf16(&text, u16::to_le_bytes),
            "be" => utf16(&text, u16::to_be_bytes),
            "gbk" => encoding_rs::GBK.encode(&text).0.into_owned(),
            _ => text.into_bytes(),
        }
    }
}

/// Whatever the input, rows keep the rules and a refusal has a reason.
fn assert_sound(bytes: &[u8]) {
    match read(bytes.to_vec(), &Options::default()) {
        Ok(file) => {
            for row in file.rows.iter() {
                for text in [row.sku].into_iter().chain(row.location).chain(row.name) {
                    assert!((1..=255).contains(&text.chars().count()), "{text:?}");
                    assert!(!text.contains(char::is_control), "{text:?}");
                    assert_eq!(text.trim_matches(' '), text);
                }
                assert!((0..=1_000_000_000).contains(&row.on_hand));
            }
        }
        Err(ReadError::Invalid(errors)) => {
            assert!(errors.first().is_some_and(|error| error.line >= 1));
            assert!(errors.is_sorted_by_key(|error| error.line));
            assert!(!errors.iter().any(|e| e.detail.contains(char::is_control)));
        }
        Err(ReadError::TooLarge(detail)) => panic!("a small file is too large: {detail}"),
    }
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn an_export_imports_back_unchanged(stock in stock()) {
        let expected: Vec<Row> = (2..).zip(&stock).map(|(line, row)| Row {
            line,
            sku: &row.sku,
            name: row.name.as_deref(),
            location: Some(&row.location),
            on_hand: row.on_hand,
            low_stock_threshold: row.low_stock_threshold,
            exported_at: Some(row.exported_at),
        }).collect();
        for format in [Format::Csv, Format::Tsv, Format::Xlsx] {
            let file = accepted(write(&stock, format).unwrap());
            prop_assert_eq!(&file.rows.iter().collect::<Vec<_>>(), &expected, "{:?}", format);
            prop_assert_eq!(file.skipped.count, 0);
        }
    }

    #[test]
    fn no_exported_cell_starts_a_formula(stock in stock()) {
        for (format, opened_with) in [(Format::Csv, b','), (Format::Csv, b';'), (Format::Tsv, b'\t')] {
            let bytes = write(&stock, format).unwrap();
            let mut reader = csv::ReaderBuilder::new();
            let reader = reader.delimiter(opened_with).flexible(true).from_reader(&bytes[..]);
            for record in reader.into_records() {
                for cell in &record.unwrap() {
                    prop_assert!(!cell.trim().starts_with(['=', '+', '-', '@']), "{}", cell);
                }
            }
        }
    }

    #[test]
    fn a_damaged_workbook_never_panics(
        stock in stock(),
        part in select(&[SHEET_PART, "xl/styles.xml", "xl/workbook.xml", "xl/sharedStrings.xml"][..]),
        place: Index,
        junk in "[<>\"/0-9A-Z-]{0,12}",
        byte: u8,
    ) {
        let mut bytes = write(&stock, Format::Xlsx).unwrap();
        assert_sound(&edit_part(&bytes, part, |mut xml| {
            xml.insert_str(xml.floor_char_boundary(place.index(xml.len())), &junk);
            xml
        }));
        let position = place.index(bytes.len());
        assert_sound(&bytes[..position]);
        bytes[position] = byte;
        assert_sound(&bytes);
    }
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn every_dialect_gives_the_same_rows_and_lines(
        dialect in dialect(),
        items in btree_map(
            "[A-Z货][A-Z0-9,;|\"]{0,6}",
            ("[a-z茶,;\t\n\" ]{0,9}", 0..=1_000_000_000_i64, any::<bool>()),
            1..8,
        ),
    ) {
        let mut text: String = dialect.preamble.iter().flat_map(|l| [l, dialect.line_end]).collect();
        text += &dialect.line(["商品编码", "Name", "QTY"]);
        let mut expected = Vec::new();
        for (sku, (name, on_hand, after_blank_row)) in items {
            if after_blank_row {
                text += &dialect.line(["", "", ""]);
            }
            let line = 1 + text.matches(dialect.line_end).count() as u32;
            text += &dialect.line([&sku, &name, &dialect.number(on_hand)]);
            expected.push((line, sku, on_hand));
        }
        let options = Options { encoding: (dialect.encoding == "gbk").then(|| "gbk".into()), ..Options::default() };
        let file = accepted_with(dialect.encode(&text), &options);
        prop_assert_eq!(file.rows.iter().map(|r| (r.line, r.sku.to_owned(), r.on_hand)).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn arbitrary_bytes_never_panic(
        start in select(vec![&b""[..], b"PK\x03\x04", b"\xFF\xFE", b"sep=", b"sku,qty,name\n"]),
        rest in vec(any::<u8>(), 0..200),
    ) {
        assert_sound(&[start, &rest].concat());
    }

    #[test]
    fn arbitrary_cells_never_give_an_illegal_row(
        cells in vec(vec(prop_oneof![9 => select(AWKWARD), 1 => select(&["\n", "\0", "\t"][..])], 0..4), 3),
    ) {
        let quote = |cell: &Vec<&str>| format!("\"{}\"", cell.concat().replace('"', "\"\""));
        let cells: Vec<String> = cells.iter().map(quote).collect();
        assert_sound(format!("sku,name,location,qty\n{},1", cells.join(",")).as_bytes());
        assert_sound(format!("sku,qty,low_stock_threshold\n{}", cells.join(",")).as_bytes());
    }
}
